// Checks what callers send, before any container is started for it.
import type { ExecOptions } from "@cloudflare/sandbox";

export class BadRequest extends Error {}

export interface ExecCall {
  sandboxId: string;
  command: string;
  options: ExecOptions;
}

export function readSandboxId(value: unknown): string {
  if (typeof value !== "string" || !/^(?!-)[\w.-]{1,63}(?<!-)$/.test(value)) {
    throw new BadRequest("sandboxId must be 1 to 63 letters, digits, '.', '_' or '-', with no hyphen at either end");
  }
  return value;
}

export async function readExecCall(request: Request): Promise<ExecCall> {
  const body: unknown = await request.json().catch(() => undefined);
  if (!isObject(body)) throw new BadRequest("The body must be a JSON object");
  const sandboxId = readSandboxId(body.sandboxId);
  if (typeof body.command !== "string" || body.command === "") throw new BadRequest("command must be a string");

  const options: ExecOptions = { cwd: "/workspace" };
  if (body.cwd != null) {
    if (typeof body.cwd !== "string") throw new BadRequest("cwd must be a string");
    options.cwd = body.cwd;
  }
  if (body.timeoutSeconds != null) {
    if (typeof body.timeoutSeconds !== "number" || body.timeoutSeconds < 0) {
      throw new BadRequest("timeoutSeconds must be a number that is not negative");
    }
    if (body.timeoutSeconds > 0) options.timeout = Math.ceil(body.timeoutSeconds * 1000);
  }
  if (body.env != null) {
    if (!isTextMap(body.env)) throw new BadRequest("env must map names to strings");
    options.env = body.env;
  }
  return { sandboxId, command: body.command, options };
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isTextMap(value: unknown): value is Record<string, string> {
  return isObject(value) && Object.values(value).every((each) => typeof each === "string");
}
