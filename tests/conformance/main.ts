// Usage: node main.ts RESULTS [PATTERN]
// Makes each run of the suite, prints its counts, and fails on any shortfall without a reason.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { exceptions } from "./exceptions.ts";
import { legacy } from "./fixture/legacy.ts";
import { modern } from "./fixture/modern.ts";
import { fixture } from "./fixture/server.ts";
import { behindGateway, listening } from "./gateway.ts";
import { type Check, isFault, runSuite, type Scenario } from "./suite.ts";

const [results = "results", pattern = ""] = process.argv.slice(2);
const ERAS = { "2025-11-25": legacy, "2026-07-28": modern };
const DRIVER = `node ${fileURLToPath(new URL("driver.ts", import.meta.url))}`;

const passed = (checks: Check[]) => checks.filter(({ status }) => status === "SUCCESS");

/** What is wrong in a required scenario, and whatever fares worse than it did `directly`. */
function shortfalls(scenarios: Scenario[], directly: Scenario[]): Map<string, string> {
  const found = new Map<string, string>();
  for (const { name, checks } of directly) {
    const ours = scenarios.find((scenario) => scenario.name === name)?.checks ?? [];
    for (const { id, name: label } of passed(checks)) {
      const same = (check: Check) => check.id === id && check.name === label;
      if (passed(ours).filter(same).length >= passed(checks).filter(same).length) continue;
      const worse = ours.find((check) => same(check) && check.status !== "SUCCESS");
      found.set(`${name}: ${id}`, worse?.errorMessage ?? worse?.status ?? "not reached");
    }
  }
  for (const { name, isRequired, checks } of scenarios) {
    const before = directly.find((scenario) => scenario.name === name);
    if (!isRequired && (before?.checks.some(isFault) ?? true)) continue;
    if (isRequired && passed(checks).length === 0) found.set(name, "no check passed");
    for (const check of checks.filter(isFault)) {
      found.set(`${name}: ${check.id}`, check.errorMessage ?? check.description);
    }
  }
  return found;
}

function report(run: string, scenarios: Scenario[], directly: Scenario[] = []) {
  const count = (isRequired: boolean) => {
    const all = scenarios.filter((scenario) => scenario.isRequired === isRequired);
    const clean = all.filter(({ checks }) => !checks.some(isFault) && passed(checks).length > 0);
    const checks = all.flatMap(({ checks }) => passed(checks));
    return `${clean.length} of ${all.length} scenarios, ${checks.length} checks`;
  };
  console.log(`${run}\n  required: ${count(true)}; others: ${count(false)}`);

  const found = shortfalls(scenarios, directly);
  const excused = exceptions[run] ?? [];
  const problems = [
    ...[...found].filter(([check]) => !excused.includes(check)).map((pair) => pair.join(": ")),
    ...excused.filter((check) => !found.has(check)).map((check) => `${check}: needs no exception`),
  ];
  for (const problem of problems) console.log(`  FAILED ${problem}`);
  if (problems.length > 0) process.exitCode = 1;
}

const isWanted = (run: string) => new RegExp(pattern).test(run);

for (const [revision, era] of Object.entries(ERAS)) {
  const client = `client-${revision}`;
  if (isWanted(client)) {
    report(client, await runSuite("client", revision, DRIVER, join(results, client)));
  }

  const test = (run: string) => (url: string) =>
    runSuite("server", revision, url, join(results, run));
  const direct = `server-${revision}-direct`;
  let directly: Scenario[] | undefined;
  for (const [behind, itsEra] of Object.entries(ERAS)) {
    const run = `server-${revision}-gateway-to-${behind}`;
    if (!isWanted(run) && !isWanted(direct)) continue;
    if (!directly) {
      directly = await listening(fixture(era), test(direct));
      report(direct, directly);
    }
    if (!isWanted(run)) continue;
    report(run, await listening(fixture(itsEra), (url) => behindGateway(url, test(run))), directly);
  }
}
console.log(`The suite's logs and checks are in ${results}`);
