// Just enough of a Redis client for the example. An engine would use `redis` or `ioredis`.
import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";

/** Connects to redis://, rediss:// or unix://. Send one command at a time. */
export async function connect(address) {
  const url = new URL(address);
  const isUnix = url.protocol === "unix:";
  const place = isUnix
    ? { path: decodeURIComponent(url.pathname) }
    : { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || 6379) };
  const socket = (url.protocol === "rediss:" ? tls : net).connect(place);
  await once(socket, "connect");

  const chunks = socket[Symbol.asyncIterator]();
  let unread = Buffer.alloc(0);

  async function receive() {
    const { value, done } = await chunks.next();
    if (done) throw new Error("Redis closed the connection");
    unread = Buffer.concat([unread, value]);
  }

  async function take(length) {
    while (unread.length < length + 2) await receive();
    const text = unread.toString("utf8", 0, length);
    unread = unread.subarray(length + 2);
    return text;
  }

  async function reply() {
    while (!unread.includes("\r\n")) await receive();
    const line = await take(unread.indexOf("\r\n"));
    const [kind, rest] = [line[0], line.slice(1)];
    if (kind === "-") throw new Error(rest);
    if (kind === "+") return rest;
    if (kind === ":") return Number(rest);
    if (rest === "-1") return null;
    if (kind === "$") return take(Number(rest));
    const items = [];
    while (items.length < Number(rest)) items.push(await reply());
    return items;
  }

  function send(...words) {
    const parts = words.map(String).map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`);
    socket.write(`*${parts.length}\r\n${parts.join("")}`);
    return reply();
  }

  const [user, password] = [url.username, url.password].map(decodeURIComponent);
  if (password) await send("AUTH", user || "default", password);
  const database = url.searchParams.get("db") ?? (isUnix ? "" : url.pathname.slice(1));
  if (database) await send("SELECT", database);
  return { send, close: () => socket.destroy() };
}
