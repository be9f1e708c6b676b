// Twelve Pages projects of 23 deployments each. Every value that must not reach a model says WITHHELD.

import type { Deployment, Project } from "cloudflare/resources/pages/projects/projects";
import { type Operations, paged, refusal } from "./protocol.ts";
import { CREATED } from "./state.ts";
import { accountIn } from "./zones.ts";

const NAMES = Array.from({ length: 12 }, (_, at) => `site-${at + 1}`);
const env_vars: Deployment["env_vars"] = {
  PLAIN: { type: "plain_text", value: "WITHHELD-plain" },
  SECRET: { type: "secret_text", value: "WITHHELD-secret" },
};
const build_config: Deployment.BuildConfig = {
  build_command: "WITHHELD-command",
  web_analytics_tag: "WITHHELD-tag",
  web_analytics_token: "WITHHELD-token",
};
const source: Deployment.Source = {
  type: "github",
  config: {
    owner: "WITHHELD-owner",
    owner_id: "1",
    repo_name: "WITHHELD-repository",
    repo_id: "2",
    production_branch: "main",
    deployments_enabled: true,
    production_deployments_enabled: true,
    pr_comments_enabled: true,
    preview_deployment_setting: "all",
    path_includes: ["*"],
    path_excludes: [],
    preview_branch_includes: ["*"],
    preview_branch_excludes: [],
  },
};

function deployment(project: string, number: number): Deployment {
  const stage = { name: "deploy", status: "success", started_on: CREATED, ended_on: CREATED } as const;
  const metadata = { branch: "main", commit_dirty: false, commit_hash: "0", commit_message: "WITHHELD-message" };
  return {
    id: `${project}-${number}`,
    short_id: `${number}`,
    project_id: `id-of-${project}`,
    project_name: project,
    environment: "production",
    url: `https://${number}.${project}.pages.dev`,
    aliases: null,
    is_skipped: false,
    created_on: CREATED,
    modified_on: CREATED,
    deployment_trigger: { type: "github:push", metadata },
    latest_stage: stage,
    stages: [stage],
    build_config,
    env_vars,
    source,
  };
}

function project(name: string): Project {
  const config: Project.DeploymentConfigs.Production = {
    always_use_latest_compatibility_date: false,
    build_image_major_version: 3,
    compatibility_date: "2026-01-01",
    compatibility_flags: [],
    fail_open: true,
    usage_model: "standard",
    env_vars,
  };
  return {
    id: `id-of-${name}`,
    name,
    subdomain: `${name}.pages.dev`,
    domains: [`${name}.pages.dev`],
    production_branch: "main",
    created_on: CREATED,
    framework: "",
    framework_version: "",
    preview_script_name: "",
    production_script_name: "",
    uses_functions: false,
    canonical_deployment: deployment(name, 23),
    latest_deployment: deployment(name, 23),
    deployment_configs: { preview: config, production: config },
    build_config,
    source,
  };
}

export const pages: Operations = {
  "pages.projects.list": {
    route: "GET /accounts/:account/pages/projects",
    needs: "page.read",
    run(call) {
      accountIn(call);
      return paged(NAMES.map(project), call.query, { usual: 10, most: 10 });
    },
  },
  "pages.projects.deployments.list": {
    route: "GET /accounts/:account/pages/projects/:project/deployments",
    needs: "page.read",
    run(call) {
      accountIn(call);
      const name = NAMES.find((it) => it === call.params.project);
      if (!name) throw refusal(404, 8000007, "Project not found.");
      const newestFirst = Array.from({ length: 23 }, (_, at) => deployment(name, 23 - at));
      return paged(newestFirst, call.query, { usual: 25, most: 25 });
    },
  },
};
