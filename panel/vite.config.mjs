import manifest from "./package.json" with { type: "json" };

/** @type {import("vite").UserConfig} */
export default {
  base: "/admin/",
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 2000, modulePreload: false, reportCompressedSize: false },
  // The crates' parts lie outside this folder, and have the panel's packages.
  resolve: { dedupe: Object.keys(manifest.dependencies) },
  // `npx vite` serves the sources, and passes the API on to a `pier serve` on its default port.
  server: { proxy: { "/api": { target: "http://127.0.0.1:8080" } } },
};
