// Runs the suite, and reads the checks that it saves.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export interface Check {
  id: string;
  name: string;
  status: "SUCCESS" | "FAILURE" | "WARNING" | "SKIPPED" | "INFO";
  description: string;
  errorMessage?: string;
}

export interface Scenario {
  name: string;
  /** The others are extensions, or came after the revision. */
  isRequired: boolean;
  checks: Check[];
}

export type Side = "client" | "server";

const SUITE = fileURLToPath(
  new URL("node_modules/@modelcontextprotocol/conformance", import.meta.url),
);
/** The client scenarios all run at once, so each can take as long as the lot. */
const TIMEOUT_MS = 120_000;

export const isFault = ({ status }: Check) => status === "FAILURE" || status === "WARNING";

/** `subject` is the client's command, or the server's URL. */
export async function runSuite(side: Side, revision: string, subject: string, folder: string) {
  mkdirSync(folder, { recursive: true });
  const log = openSync(join(folder, "log.txt"), "w");
  const command = [
    join(SUITE, "dist/index.js"),
    side,
    side === "client" ? "--command" : "--url",
    subject,
  ];
  const options = [
    `--requirements=${revision}`,
    `--timeout=${TIMEOUT_MS}`,
    `--output-dir=${folder}`,
  ];
  await once(
    spawn(process.execPath, [...command, ...options], { stdio: ["ignore", log, log] }),
    "exit",
  );

  const required = requiredScenarios(side, revision);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  const scenarios = files
    .filter((file) => basename(file) === "checks.json")
    .map((file): Scenario => {
      const prefix = side === "server" ? "server-" : "";
      const name = dirname(file)
        .slice(prefix.length)
        .replace(/-\d{4}-\d\d-\d\dT.*/, "");
      const checks = JSON.parse(readFileSync(join(folder, file), "utf8"));
      return { name, isRequired: required.includes(name), checks };
    });
  const absent = required.filter((name) => !scenarios.some((scenario) => scenario.name === name));
  if (absent.length > 0) throw new Error(`${absent} did not finish: see ${folder}/log.txt`);
  return scenarios;
}

function requiredScenarios(side: Side, revision: string): string[] {
  const text = readFileSync(join(SUITE, `requirements/${revision}.yaml`), "utf8");
  const items = text.match(new RegExp(`^${side}:\n((?:  - .*\n)+)`, "m"))?.[1];
  if (!items) throw new Error(`${revision} requires no ${side} scenario`);
  return items.replaceAll("  - ", "").trim().split("\n");
}
