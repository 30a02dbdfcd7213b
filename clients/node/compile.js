// @ts-check
// node compile.js --server HOST:PORT -o DIR [--spec NAME=VALUE]... [--bind FIELD=VALUE]... FILE...

import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { compileBatch } from "./client.js";

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

/** @param {string[]} pairs */
function toMap(pairs = []) {
  return Object.fromEntries(
    pairs.map((pair) => {
      const at = pair.indexOf("=");
      if (at < 0) throw new Error(`${pair}: write it as NAME=VALUE`);
      return [pair.slice(0, at), pair.slice(at + 1)];
    }),
  );
}

async function main() {
  const { values, positionals: files } = parseArgs({
    allowPositionals: true,
    options: {
      server: { type: "string" },
      output: { type: "string", short: "o" },
      spec: { type: "string", multiple: true },
      bind: { type: "string", multiple: true },
    },
  });
  const server = values.server ?? process.env.FOLDRY_SERVER;
  if (!server || !values.output || files.length === 0) {
    throw new Error("give --server HOST:PORT, -o DIR and at least one file");
  }

  const options = { spec: toMap(values.spec), bind: toMap(values.bind) };
  const jobs = [];
  const names = new Set();
  for (const [id, file] of files.entries()) {
    try {
      if (names.has(basename(file))) throw new Error("an earlier input has the same name");
      jobs.push({ id, source: await readFile(file), options });
      names.add(basename(file));
    } catch (error) {
      fail(`${file}: ${/** @type {Error} */ (error).message}`);
    }
  }

  await mkdir(values.output, { recursive: true });
  for await (const result of compileBatch(server, jobs, { token: process.env.FOLDRY_TOKEN })) {
    const file = files[result.id];
    if (result.error) {
      fail(`${file}: ${result.error.message}`);
      continue;
    }
    // A temporary name first, so that no half-written file is left.
    const path = join(values.output, basename(file));
    await writeFile(`${path}.${process.pid}.tmp`, result.artifact);
    await rename(`${path}.${process.pid}.tmp`, path);
    console.log(`${file}: ${result.artifact.length} bytes, ${result.tier}`);
  }
}

main().catch((error) => fail(error.message));
