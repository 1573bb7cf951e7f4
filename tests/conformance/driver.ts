// Makes toolsift the suite's client under test. It plays those around toolsift: the user, who
// signs in when told to, their browser, and their MCP client, which uses all that is offered.

import { createInterface } from "node:readline";
import { Home, SERVER } from "./home.ts";
import { encode, type Fields, type Message, Outstanding, type Params, type Schema } from "./rpc.ts";

interface Context {
  client_id?: string;
  client_secret?: string;
  toolCalls?: Params[];
}

interface Tool {
  name: string;
  inputSchema: Schema;
}

const DOCUMENT = "https://conformance-test.local/client-metadata.json";
const SAMPLES: Fields = {
  string: "a",
  number: 2,
  integer: 2,
  boolean: true,
  object: {},
  array: [],
};

const context: Context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const home = new Home(process.argv.at(-1) ?? "", {
  client_id: context.client_id,
  client_secret: context.client_secret,
  client_metadata_url:
    process.env.MCP_CONFORMANCE_SCENARIO === "auth/basic-cimd" ? DOCUMENT : undefined,
});

async function signIn() {
  const browse = (line: string) => {
    // The page redirects straight to toolsift's callback, which may close before it answers.
    if (line.startsWith("http://localhost:")) fetch(line).catch(console.error);
  };
  const said = await home.run(["login", SERVER, "--no-browser", "--store", "file"], browse);
  console.log(said);
  if (!said.includes("Signed in")) process.exit(1);
}

/** Signs in for as long as toolsift says to. */
async function asAdvised<T>(attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    const outcome = await attempt();
    const said = JSON.stringify(outcome);
    console.log(said);
    if (!said.includes("`toolsift login")) return outcome;
    await signIn();
  }
}

/** The defaults that a schema gives, and a sample for whatever else it requires. */
function fillIn({ properties = {}, required = [] }: Schema): Fields {
  const fields = Object.entries(properties).map(([name, field]) => {
    const sample = required.includes(name) ? (SAMPLES[field.type ?? ""] ?? null) : undefined;
    return [name, field.default ?? sample];
  });
  return Object.fromEntries(fields);
}

function answer({ method, params }: Message): Message {
  if (method !== "elicitation/create")
    return { result: method === "roots/list" ? { roots: [] } : {} };
  return { result: { action: "accept", content: fillIn(params?.requestedSchema as Schema) } };
}

await asAdvised(() => home.run(["index"]));

const gateway = home.spawn(["serve", "--passthrough"]);
const outstanding = new Outstanding();
const write = (message: Message) => gateway.stdin.write(`${encode(message)}\n`);
gateway.stderr.pipe(process.stderr);
createInterface({ input: gateway.stdout }).on("line", (line) => {
  const message: Message = JSON.parse(line);
  if (!message.method) outstanding.settle(message);
  else if (message.id !== undefined) write({ id: message.id, ...answer(message) });
});

const request = (method: string, params: Params = {}) =>
  asAdvised(() => outstanding.send({ method, params }, write));

async function list<T>(kind: string): Promise<T[]> {
  return ((await request(`${kind}/list`)).result?.[kind] ?? []) as T[];
}

function calls(tools: Tool[]): Params[] {
  // One scenario learns what became of a schema by having it sent back.
  const schema = tools.find(({ name }) => name === "json_schema_2020_12_tool")?.inputSchema;
  if (schema) return [{ name: "json_schema_echo", arguments: { schema } }];
  return tools.map(({ name, inputSchema }) => ({ name, arguments: fillIn(inputSchema) }));
}

await request("initialize", {
  protocolVersion: "2025-11-25",
  capabilities: { elicitation: {}, sampling: {}, roots: {} },
  clientInfo: { name: "driver", version: "1" },
});
write({ method: "notifications/initialized" });
for (const call of context.toolCalls ?? calls(await list<Tool>("tools"))) {
  await request("tools/call", call);
}
for (const { uri } of await list<Params>("resources")) await request("resources/read", { uri });
for (const { name } of await list<Params>("prompts")) await request("prompts/get", { name });
gateway.stdin.end();
