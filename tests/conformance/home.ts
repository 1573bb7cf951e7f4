// A toolsift whose only server is the one at a URL.

import { spawn } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const SERVER = "suite";

export class Home {
  readonly folder = mkdtempSync(join(tmpdir(), "toolsift-"));

  constructor(url: string, oauth: Record<string, string | undefined> = {}) {
    const settings = Object.entries(oauth).filter(([, value]) => value !== undefined);
    const lines = [
      'search.embeddings = "off"',
      `[servers.${SERVER}]`,
      `url = ${JSON.stringify(url)}`,
      ...settings.map(([key, value]) => `oauth.${key} = ${JSON.stringify(value)}`),
    ];
    writeFileSync(join(this.folder, "config.toml"), lines.join("\n"));
  }

  spawn(command: string[], variables = {}) {
    const env = { ...process.env, ...variables, TOOLSIFT_HOME: this.folder };
    return spawn(process.env.TOOLSIFT_BIN ?? "toolsift", command, { env });
  }

  /** Runs a command to its end, and returns all that it said. */
  async run(command: string[], onLine = (_: string) => {}): Promise<string> {
    const child = this.spawn(command);
    const said: string[] = [];
    const listen = async (input: NodeJS.ReadableStream) => {
      for await (const line of createInterface({ input })) {
        said.push(line);
        onLine(line);
      }
    };
    await Promise.all([listen(child.stdout), listen(child.stderr)]);
    return said.join("\n");
  }
}
