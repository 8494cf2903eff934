import { invalid } from "./errors.js";

/** A string is taken to be base64 already. */
export function toBase64(data) {
  if (typeof data === "string") return data;
  if (!(ArrayBuffer.isView(data) || data instanceof ArrayBuffer)) {
    throw invalid("Bytes are a Uint8Array, an ArrayBuffer or base64 text. For a Blob, await its arrayBuffer().");
  }
  const bytes = new Uint8Array(data.buffer ?? data, data.byteOffset, data.byteLength);
  let binary = "";
  for (let at = 0; at < bytes.length; at += 0x2000) {
    binary += String.fromCharCode.apply(null, bytes.subarray(at, at + 0x2000));
  }
  return btoa(binary);
}

export function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
