// A real `backroom serve` on an embedded database of its own, and its command line.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const PROGRAM = process.env.BACKROOM_BIN ?? resolve(import.meta.dirname, "../../target/debug/backroom");

async function end(node: ChildProcess | undefined): Promise<void> {
  if (node?.exitCode === null && node.signalCode === null) {
    node.kill("SIGTERM");
    await once(node, "exit");
  }
}

export class Backroom {
  /** The console's address, with its base path. */
  url = "";
  /** What the server has printed. */
  printed: string[] = [];
  private readonly folder = mkdtempSync(join(tmpdir(), "backroom-"));
  private readonly env = { ...process.env, DATABASE_URL: "", BACKROOM_DATA_DIR: this.folder, BACKROOM_LOG: "warn" };
  private server: ChildProcess | undefined;
  private readonly others: ChildProcess[] = [];

  constructor(
    private readonly basePath: string,
    private readonly flags: string[] = [],
  ) {}

  /** Starts the node "first". A second start listens where the first did. */
  async start(): Promise<void> {
    [this.server, this.url] = await this.serve("first", this.url ? new URL(this.url).host : "127.0.0.1:0");
  }

  /** Starts another node on the same database. */
  async addNode(name: string, flags: string[] = []): Promise<ChildProcess> {
    const [node] = await this.serve(name, "127.0.0.1:0", flags);
    this.others.push(node);
    return node;
  }

  private serve(name: string, listen: string, flags: string[] = []): Promise<[ChildProcess, string]> {
    const options = ["serve", "--node-name", name, "--listen", listen, "--base-path", this.basePath, "--grace", "1s"];
    options.push("--allow-folder", this.folder);
    const node = spawn(PROGRAM, [...options, ...this.flags, ...flags], { env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    return new Promise((resolve, reject) => {
      node.once("exit", () => reject(new Error("backroom exited")));
      createInterface(node.stdout).on("line", (line: string) => {
        this.printed.push(line.trim());
        const url = /running at (\S+)\/[a-z-]+/.exec(line)?.[1];
        if (url) resolve([node, url]);
      });
    });
  }

  async stop(): Promise<void> {
    await end(this.server);
  }

  async removeNodes(): Promise<void> {
    await Promise.all(this.others.splice(0).map(end));
  }

  async remove(): Promise<void> {
    await this.removeNodes();
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  run(command: string[], input = ""): string {
    return execFileSync(PROGRAM, [...this.flags.filter((flag) => flag === "--demo"), ...command], { env: this.env, input, encoding: "utf8", maxBuffer: Infinity }).trim();
  }

  sql(statements: string): string {
    return this.run(["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"], statements);
  }

  /** Returns a one-time link. */
  invite(role: string): string {
    return this.run(["user", "invite", "--role", role, "--url", this.url]);
  }

  /** A folder that its nodes allow, made if need be. */
  inbox(name: string): string {
    const folder = join(this.folder, `inbox-${Buffer.from(name).toString("hex")}`);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  drop(inbox: string, name: string, content: string): void {
    writeFileSync(join(this.inbox(inbox), name), content);
  }

  apply(rules: string): void {
    const file = join(this.folder, "rules.toml");
    writeFileSync(file, rules);
    this.run(["apply", file]);
  }
}
