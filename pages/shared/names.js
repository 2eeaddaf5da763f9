// Words for what the API names by a path or a code.
import { say } from "./language.js";

/** @param {string} path */
export const projectName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/**
 * Options for a list of projects. The name comes first, since a narrow list cuts off the rest.
 * @param {string[]} paths
 * @returns {[string, string][]}
 */
export function projectOptions(paths) {
  const byName = Map.groupBy(paths, projectName);
  return paths.map((path) => {
    const name = projectName(path);
    const isAmbiguous = (byName.get(name)?.length ?? 0) > 1;
    return [path, isAmbiguous ? `${name} · ${path}` : name];
  });
}

/**
 * Who an op's usage is booked to. A caller may give any name, which is then shown as it is.
 * @param {string} caller
 */
export function describeCaller(caller) {
  const names = new Map([
    ["web", say("dsh 页面", "dsh's page")],
    ["console", say("控制台", "Console")],
    ["cli", say("命令行", "Command line")],
    ["api", "API"],
    ["mcp", "MCP"],
    ["hana", "Hana"],
  ]);
  return names.get(caller) ?? caller;
}

/** @param {string} code */
function describeClient(code) {
  return new Map([
    ["hana/person", say("Hana 里的用户", "a person in Hana")],
    ["hana/model", say("Hana 的 Agent", "Hana's agent")],
    ["mcp/person", say("MCP 客户端的用户", "a person in an MCP client")],
    ["mcp/model", say("通过 MCP 的 Agent", "an agent, through MCP")],
    ["cli/terminal", say("命令行的用户", "a person at the command line")],
    ["cli/script", say("命令行脚本", "a script")],
    ["api/person", say("通过 API 的用户", "a person, through the API")],
    ["api/model", say("通过 API 的 Agent", "an agent, through the API")],
    ["adapter", say("调用 API 的程序", "a program, through the API")],
    ["hana", say("Hana 里的用户", "a person in Hana")],
    ["web", say("dsh 页面里的用户", "a person in dsh's page")],
    ["guest", say("访客", "a guest")],
    ["timeout", say("超时", "the timeout")],
  ]).get(code);
}

/**
 * Who did something. A device is recorded as `name (id)`, and perhaps `, ` and whom it acts for.
 * @param {string} actor
 * @param {{deviceId: string, name: string}[]} [devices] For the name that a device has now.
 * @returns {string}
 */
export function describeActor(actor, devices = []) {
  const [, granter] = /^(.*), beforehand$/s.exec(actor) ?? [];
  if (granter) return describeActor(granter, devices) + say("（事先）", ", beforehand");
  const [, service] = /^a (\w+) link$/.exec(actor) ?? [];
  if (service)
    return say(`${service} 通知链接的持有者`, `someone with the link sent by ${service}`);
  const [, name, deviceId] = /^(.*) \((dev_\w+)\)(?:, \S+)?$/s.exec(actor) ?? [];
  if (deviceId) return devices.find((device) => device.deviceId === deviceId)?.name ?? name;
  return describeClient(actor.split(", ").at(-1) ?? "") ?? actor;
}

/** @param {string} mode */
export function describePermission(mode) {
  const names = new Map([
    ["read-only", say("只读", "Read-only")],
    ["workspace-write", say("可以修改项目", "May change the project")],
    ["danger-full-access", say("完全访问，没有沙箱", "Full access, with no sandbox")],
  ]);
  return names.get(mode) ?? mode;
}

/**
 * What a call asks to do, to follow "asks to".
 * @param {string | null} toolName
 */
export function describeCall(toolName) {
  const command = say("运行一条命令", "run a command");
  const known = new Map([
    ["bash", command],
    ["pwsh", command],
    ["write", say("写入一个文件", "write a file")],
    ["edit", say("修改一个文件", "edit a file")],
    ["read", say("读取一个文件", "read a file")],
  ]);
  const name = toolName ?? "?";
  return known.get(name) ?? say(`使用 ${name}`, `use ${name}`);
}
