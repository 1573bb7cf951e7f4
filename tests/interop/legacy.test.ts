// The TypeScript SDK as a client: it opens with `initialize`. Start it with ./run.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Arguments = Record<string, unknown>;
type Call = { query: string; tool: string; arguments: Arguments; shows: string };
type Server = { url: string } | { command: string; args: string[]; env?: Record<string, string> };

const config = join(import.meta.dirname, "servers.json");
const calls: Record<string, Call[]> = JSON.parse(
  readFileSync(join(import.meta.dirname, "calls.json"), "utf8"),
);

/** Each connection keeps its own state, so that one's writes cannot answer another's reads. */
function environment(): Record<string, string> {
  const scratch = () => mkdtempSync(join(tmpdir(), "interop-"));
  return { ...process.env, STATE: scratch(), TOOLSIFT_HOME: scratch() };
}

function directly(name: string): Transport {
  const env = environment();
  const filled = readFileSync(config, "utf8").replace(/\$\{(\w+)\}/g, (_, key) => env[key] ?? "");
  const server: Server = JSON.parse(filled).mcpServers[name];
  return "url" in server
    ? new StreamableHTTPClientTransport(new URL(server.url))
    : new StdioClientTransport({ ...server, env: { ...env, ...server.env } });
}

async function call(client: Client, name: string, args: Arguments) {
  const result = await client.callTool({ name, arguments: args });
  const { content, structuredContent, isError = false } = CallToolResultSchema.parse(result);
  return { content, structuredContent, isError };
}

function text({ content }: Awaited<ReturnType<typeof call>>): string {
  return content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
}

const identity = { name: "interop", version: "1" };
const gateway = new Client(identity);

before(() => {
  const command = process.env.TOOLSIFT_BIN;
  assert(command, "start the tests with ./run");
  const args = ["serve", "--config", config];
  return gateway.connect(new StdioClientTransport({ command, args, env: environment() }));
});
after(() => gateway.close());

test("lists the gateway's tools and none of the servers'", async () => {
  const { tools } = await gateway.listTools();
  for (const [name, parameters] of Object.entries({
    search_tools: ["query", "queries", "server", "limit", "format"],
    call_tool: ["name", "arguments"],
  })) {
    const listed = tools.find((tool) => tool.name === name)?.inputSchema.properties ?? {};
    for (const parameter of parameters) assert(parameter in listed, `${name} lacks ${parameter}`);
  }
  assert(!tools.some((tool) => tool.name.includes("__")));
});

for (const [server, steps] of Object.entries(calls)) {
  test(`finds the tools of ${server}`, async () => {
    for (const { query, tool } of steps) {
      const reply = await call(gateway, "search_tools", { query });
      assert.match(text(reply), new RegExp(`^${server}__${tool}\\(`, "m"));
    }
  });

  test(`answers as ${server} does`, async (t) => {
    const direct = new Client(identity);
    t.after(() => direct.close());
    await direct.connect(directly(server));
    for (const { tool, arguments: args, shows } of steps) {
      const name = `${server}__${tool}`;
      const result = await call(gateway, "call_tool", { name, arguments: args });
      assert.deepEqual(result, await call(direct, tool, args));
      assert(!result.isError, text(result));
      assert(JSON.stringify(result).includes(shows), `${name} did not show ${shows}`);
    }
  });
}

test("wrong arguments draw the signature", async () => {
  const name = "everything__get-sum";
  const result = await call(gateway, "call_tool", { name, arguments: { a: "two" } });
  assert(result.isError);
  assert.match(text(result), /everything__get-sum\(.*a: number.*b: number/s);
});

test("an unknown name draws near names", async () => {
  const result = await call(gateway, "call_tool", { name: "git__git_stauts", arguments: {} });
  assert(result.isError);
  assert.match(text(result), /git__git_status/);
});

test("the policy asks the user, and guards the read-only route", async (t) => {
  const env = environment();
  const client = new Client(identity, { capabilities: { elicitation: {} } });
  const questions: string[] = [];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    questions.push(params.message);
    return questions.length === 1 ? { action: "decline" } : { action: "accept", content: {} };
  });
  t.after(() => client.close());
  const args = ["serve", "--config", join(import.meta.dirname, "guarded.toml")];
  await client.connect(new StdioClientTransport({ command: env.TOOLSIFT_BIN ?? "", args, env }));

  const path = `${env.STATE}/note.txt`;
  const write = { name: "filesystem__write_file", arguments: { path, content: "approved" } };
  assert.match(text(await call(client, "call_tool", write)), /did not approve/);
  assert(!existsSync(path));
  assert(!(await call(client, "call_tool", write)).isError);

  const gzip = { name: "everything__gzip-file-as-resource", arguments: { data: "data:,a" } };
  for (const request of [{ name: "everything__get-env" }, gzip, write]) {
    assert.match(text(await call(client, "call_readonly_tool", request)), /not known to be read/);
  }
  const read = { name: "filesystem__read_text_file", arguments: { path } };
  assert.equal(text(await call(client, "call_readonly_tool", read)), "approved");
  assert.equal(questions.length, 2);
  for (const question of questions) assert.match(question, /filesystem__write_file.*note.txt/s);
});
