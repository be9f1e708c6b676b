/** @type {import("vite").UserConfig} */
export default {
  base: "/admin/",
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 2000, modulePreload: false, reportCompressedSize: false },
  // A channel's tab lies outside this folder, and has the panel's copies of these.
  resolve: { dedupe: ["@mantine/core", "react"] },
  // `npx vite` serves the sources, and passes the API on to a `pier serve` on its default port.
  server: { proxy: { "/api": { target: "http://127.0.0.1:8080" } } },
};
