// Usage: official.mjs BRIDGE PROTOCOL_VERSION CALLS_AS_JSON
import process from "node:process";

const [command, version, calls] = process.argv.slice(2);

// Version 1 of the SDK is what most programs ship with. Only version 2 speaks the newest revision.
const isNewest = version === "2026-07-28";
const [clientModule, stdioModule] = isNewest
  ? ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"]
  : ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"];
const { Client } = await import(clientModule);
const { StdioClientTransport } = await import(stdioModule);

const client = new Client(
  { name: "official-client", version: "1" },
  isNewest ? { versionNegotiation: { mode: { pin: version } } } : {},
);
const transport = new StdioClientTransport({ command, env: process.env });
let agreed;
if (!isNewest) {
  transport.setProtocolVersion = (negotiated) => (agreed = negotiated);
}
await client.connect(transport);

const seen = {
  version: agreed ?? client.getNegotiatedProtocolVersion(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  prompts: (await client.listPrompts()).prompts.map((prompt) => prompt.name),
  errors: [],
};
for (const [name, input] of JSON.parse(calls)) {
  seen.errors.push((await client.callTool({ name, arguments: input })).isError);
}
await client.close();
process.stdout.write(JSON.stringify(seen));
