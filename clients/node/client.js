// @ts-check
// A Foldry client on @grpc/grpc-js, which reads the protos when it starts.

import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

/** @type {any} */
const definitions = protoLoader.loadSync("foldry/v1/service.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  longs: Number,
  enums: String,
  defaults: true,
});

/**
 * @typedef {{id: number, source: Uint8Array, options?: object}} Job
 * @typedef {{id: number, error: {code: number, message: string} | null, artifact: Buffer,
 *            signature: object | null, tier: string}} Result
 */

/**
 * Sends the jobs and yields each whole result as it finishes.
 * @param {string} address
 * @param {Job[]} jobs
 * @param {{token?: string, credentials?: grpc.ChannelCredentials}} [access]
 * @returns {AsyncGenerator<Result>}
 */
export async function* compileBatch(address, jobs, { token, credentials } = {}) {
  const { foldry } = /** @type {any} */ (grpc.loadPackageDefinition(definitions));
  credentials ??= grpc.credentials.createInsecure();
  const client = new foldry.v1.CompilerService(address, credentials);
  const metadata = new grpc.Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);
  const call = client.compileBatch(metadata);
  // Write while reading: the server stops reading from a client that leaves its results.
  Readable.from(jobs.map((job) => ({ jobs: [job] }))).pipe(call);

  /** @type {Map<number, {artifact: Buffer, signature: Buffer}[]>} */
  const chunks = new Map();
  try {
    for await (const response of call) {
      for (const chunk of response.chunks) {
        chunks.set(chunk.id, [...(chunks.get(chunk.id) ?? []), chunk]);
      }
      for (const result of response.results) {
        const parts = chunks.get(result.id) ?? [];
        chunks.delete(result.id);
        result.artifact = Buffer.concat([...parts, result].map((part) => part.artifact));
        result.signature ??= parts.some((part) => part.signature.length > 0)
          ? definitions["foldry.v1.Signature"].deserialize(
              Buffer.concat(parts.map((part) => part.signature)),
            )
          : null;
        yield result;
      }
    }
  } finally {
    call.cancel();
    client.close();
  }
}
