// The gateway over HTTP, behind a shim that adds its token, since the suite can send none.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { Home } from "./home.ts";

type Use<T> = (url: string) => Promise<T>;

export async function listening<T>(server: Server, use: Use<T>): Promise<T> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    return await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`);
  } finally {
    server.close().closeAllConnections();
  }
}

/** Passes every header on as it came, Host and Origin above all. */
const shim = (url: string, token: string) =>
  createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
    const onward = request(url, { method: incoming.method, headers, agent: false }, (reply) => {
      outgoing.writeHead(reply.statusCode ?? 502, reply.rawHeaders).flushHeaders();
      pipeline(reply, outgoing, () => {});
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
  });

export async function behindGateway<T>(server: string, use: Use<T>): Promise<T> {
  const token = randomUUID();
  const gateway = new Home(server).spawn(["serve", "--http", "127.0.0.1:0", "--passthrough"], {
    TOOLSIFT_HTTP_TOKEN: token,
  });
  const exit = once(gateway, "exit");
  try {
    const url = await new Promise<string>((resolve, reject) => {
      createInterface({ input: gateway.stderr }).on("line", (line) => {
        const url = line.match(/http:\/\/127\.0\.0\.1:\d+\/mcp/)?.[0];
        if (url) resolve(url);
        else console.error(line);
      });
      exit.then(() => reject(new Error("the gateway did not start")));
    });
    return await listening(shim(url, token), use);
  } finally {
    gateway.kill();
    await exit;
  }
}
