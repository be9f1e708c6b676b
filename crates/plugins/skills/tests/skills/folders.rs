use std::fs;
use std::os::unix::fs::symlink;

use crate::{Home, listed, prompt};

#[tokio::test]
async fn the_prompt_lists_names_descriptions_and_paths() {
    let home = Home::new();
    home.add_skill("work/skills/deploy", "deploy", "How to ship this project to production");
    home.add_skill("work/skills/manual", "manual", "Only by hand\ndisable-model-invocation: true");

    let text = prompt(&*home.thread("", false).await).await.render();

    let location = home.path("work/skills/deploy/SKILL.md").display().to_string();
    let item = format!(
        "<name>deploy</name>\n<description>How to ship this project to production</description>\n<location>{location}<"
    );
    assert!(text.contains(&item) && !text.contains("Steps") && !text.contains("by hand"), "{text}");
    assert_eq!(home.problems(), [""; 0]);
}

#[tokio::test]
async fn the_first_folder_wins_a_name_and_groups_and_links_are_searched() {
    let home = Home::new();
    home.add_skill("work/skills/a", "a", "work");
    home.add_skill("work/skills/a/examples/inner", "inner", "part of a");
    home.add_skill("work/skills/.hidden", "hidden", "no");
    home.add_skill("work/skills/node_modules/x", "installed", "no");
    home.add_skill(".pi/agent/skills/other", "a", "agent");
    home.add_skill(".pi/agent/skills/pack/b", "b", "agent");
    home.add_skill("more/b", "b", "more");
    home.add_skill("elsewhere", "c", "linked");
    symlink("../elsewhere", home.path("more/c")).unwrap();
    symlink(".", home.path("more/loop")).unwrap();
    home.write("more/d/skill.md", "---\ndescription: lower case\n---");
    home.add_skill("work/single", "e", "named itself");

    let thread = home.thread(" ~/more, single,,./missing", false).await;

    assert_eq!(listed(&*thread).await, ["a=work", "b=agent", "c=linked", "d=lower case", "e=named itself"]);
    assert_eq!(home.problems(), ["work/missing is not a folder"]);
}

#[tokio::test]
async fn the_next_run_sees_a_skill_appear_change_break_and_go() {
    let home = Home::new();
    let thread = home.thread("", false).await;
    assert_eq!(listed(&*thread).await, [""; 0]);

    fs::create_dir_all(home.path("work/skills/a")).unwrap();
    assert_eq!(listed(&*thread).await, [""; 0]);
    for version in 0..10 {
        // The same size, and some within one tick of the file system's clock.
        home.add_skill("work/skills/a", "a", &version.to_string());
        std::thread::sleep(std::time::Duration::from_millis(if version % 3 == 0 { 60 } else { 0 }));
        assert_eq!(listed(&*thread).await, [format!("a={version}")]);
    }

    home.add_skill("work/skills/b", "b", "\"open");
    assert_eq!([listed(&*thread).await, listed(&*thread).await], [["a=9"], ["a=9"]]);
    assert_eq!(home.problems(), ["work/skills/b/SKILL.md:3: the \" that opens the description is not closed"]);

    home.add_skill("work/skills/b", "b", "mended");
    fs::remove_dir_all(home.path("work/skills/a")).unwrap();
    assert_eq!(listed(&*thread).await, ["b=mended"]);
    assert_eq!(home.problems(), [""; 0]);
}

#[tokio::test]
async fn a_pipe_is_a_problem_and_no_reason_to_wait() {
    let home = Home::new();
    fs::create_dir_all(home.path("work/skills/a")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(home.path("work/skills/a/SKILL.md")).status().unwrap().success());
    assert_eq!(listed(&*home.thread("", false).await).await, [""; 0]);
    assert_eq!(home.problems(), ["work/skills/a/SKILL.md: not a file"]);
}

#[tokio::test]
async fn no_link_or_setting_takes_a_tenant_out_of_its_folder() {
    let home = Home::new();
    home.add_skill("private/group/a", "private", "of the owner");
    home.add_skill(".pi/agent/skills/b", "agent", "of the owner");
    home.add_skill("work/skills/own", "own", "of the tenant");
    fs::create_dir(home.path("work/skills/file")).unwrap();
    symlink(home.path("private/group/a/SKILL.md"), home.path("work/skills/file/SKILL.md")).unwrap();
    symlink(home.path("private/group/a"), home.path("work/skills/folder")).unwrap();
    symlink(home.path("private"), home.path("work/way")).unwrap();

    let thread = home.thread("../private,~/private,way/group", true).await;

    assert_eq!(listed(&*thread).await, ["own=of the tenant"]);
    let expected = [
        "PI_SKILLS_DIRS: ../private is not inside the workspace's folder",
        "PI_SKILLS_DIRS: ~/private is not inside the workspace's folder",
        "work/skills/file/SKILL.md: links are not followed in this workspace",
        "work/way/group/a/SKILL.md: links are not followed in this workspace",
    ];
    assert_eq!(home.problems(), expected);
}
