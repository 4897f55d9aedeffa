// A real `backroom serve` on an embedded database of its own, and its command line.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const PROGRAM = process.env.BACKROOM_BIN ?? resolve(import.meta.dirname, "../../target/debug/backroom");

export class Backroom {
  /** The console's address, with its base path. */
  url = "";
  /** What the server has printed. */
  printed: string[] = [];
  private readonly folder = mkdtempSync(join(tmpdir(), "backroom-"));
  private readonly env = { ...process.env, DATABASE_URL: "", BACKROOM_DATA_DIR: this.folder, BACKROOM_LOG: "warn" };
  private server: ChildProcess | undefined;

  constructor(
    private readonly basePath: string,
    private readonly flags: string[] = [],
  ) {}

  /** A second start listens where the first did. */
  async start(): Promise<void> {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const options = ["serve", "--listen", listen, "--base-path", this.basePath, ...this.flags];
    const server = spawn(PROGRAM, options, { env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.server = server;
    this.url = await new Promise<string>((resolve, reject) => {
      server.once("exit", () => reject(new Error("backroom exited")));
      createInterface(server.stdout).on("line", (line: string) => {
        this.printed.push(line.trim());
        const url = /running at (\S+)\/queue-processors/.exec(line)?.[1];
        if (url) resolve(url);
      });
    });
  }

  async stop(): Promise<void> {
    if (this.server?.exitCode === null) {
      this.server.kill("SIGTERM");
      await once(this.server, "exit");
    }
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  run(command: string[], input = ""): string {
    return execFileSync(PROGRAM, [...this.flags, ...command], { env: this.env, input, encoding: "utf8" }).trim();
  }

  sql(statements: string): string {
    return this.run(["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"], statements);
  }

  /** Returns a one-time link. */
  invite(role: string): string {
    return this.run(["user", "invite", "--role", role, "--url", this.url]);
  }

  apply(rules: string): void {
    const file = join(this.folder, "rules.toml");
    writeFileSync(file, rules);
    this.run(["apply", file]);
  }
}
