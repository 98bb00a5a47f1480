// Bundles the kernel and each lazily loaded module. `node build.mjs fetch url` builds only those.
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const source = "flowcall_helpers/src";
const target = "flowcall_helpers/bundles";
const shared = {
  bundle: true,
  minify: true,
  format: "cjs",
  platform: "neutral",
  mainFields: ["module", "browser", "main"],
  target: "es2024",
  charset: "ascii",
  legalComments: "eof",
  external: ["kernel"],
  write: false,
};

async function bundle(name, entry) {
  const { outputFiles } = await build({ ...shared, entryPoints: [entry] });
  // Renamed into place, so that a sandbox starting now never reads half a file.
  const partial = `${target}/.${name}.${process.pid}`;
  await writeFile(partial, `"use strict";${outputFiles[0].text}`);
  await rename(partial, `${target}/${name}.js`);
}

const entries = new Map([["kernel", `${source}/kernel/index.ts`]]);
for (const item of await readdir(`${source}/modules`, { withFileTypes: true })) {
  const path = `${source}/modules/${item.name}`;
  entries.set(item.name.replace(/\.ts$/, ""), item.isDirectory() ? `${path}/index.ts` : path);
}

const named = process.argv.slice(2);
const wanted = [...entries].filter(([name]) => named.length === 0 || named.includes(name));
await mkdir(target, { recursive: true });
const builds = await Promise.allSettled(wanted.map(([name, entry]) => bundle(name, entry)));
for (const file of await readdir(target)) {
  if (file.endsWith(".js") && !entries.has(file.slice(0, -3))) await rm(`${target}/${file}`);
}
process.exitCode = builds.some(({ status }) => status === "rejected") ? 1 : 0;
