// An MCP server on the TypeScript SDK, over streamable HTTP at /mcp and over SSE at /sse. Its argument is the port.
const http = require("node:http");
const { randomUUID } = require("node:crypto");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = require("zod/v3");

const say = (text) => ({ content: [{ type: "text", text }] });
const sessions = new Map();

async function serve(transport) {
  const server = new McpServer({ name: "shop", version: "1" });
  // The SDK writes the second use of a Zod 3 schema as a pointer to the first.
  const place = z.object({ street: z.string() });
  server.registerTool("ship", { inputSchema: { origin: place, to: place } }, ({ to }) => say(`Sent to ${to.street}`));
  server.registerTool("unlock", {}, () => {
    server.registerTool("refund", {}, () => say("Refunded"));
    return say("Unlocked");
  });
  await server.connect(transport);
  return transport;
}

async function answer(request, response) {
  const url = new URL(request.url, "http://127.0.0.1");
  if (url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await serve(transport);
  } else if (url.pathname === "/messages") {
    await sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
  } else {
    const options = { sessionIdGenerator: randomUUID, onsessioninitialized: (id) => sessions.set(id, transport) };
    const transport =
      sessions.get(request.headers["mcp-session-id"]) ?? (await serve(new StreamableHTTPServerTransport(options)));
    await transport.handleRequest(request, response);
  }
}

http.createServer(answer).listen(Number(process.argv[2]), "127.0.0.1");
