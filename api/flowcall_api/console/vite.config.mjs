import { defineConfig } from "vite";

export default defineConfig({
  // Relative, so that the console also works under a proxy's path prefix.
  base: "./",
  build: {
    outDir: "../static",
    emptyOutDir: true,
    target: ["chrome123", "firefox128", "safari17.5"],
    // The Content-Security-Policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.md" },
  },
  server: { proxy: { "/v1": process.env.FLOWCALL_URL ?? "http://127.0.0.1:8000" } },
});
