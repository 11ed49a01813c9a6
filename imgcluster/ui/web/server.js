// Asking the server. Addresses are relative, so each one carries the token.

export async function ask(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const request = isJson
    ? { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }
    : { method, body };
  const response = await fetch(path, request).catch(() => {
    throw new Error("imgcluster ui does not answer; if it has stopped, start it again");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response.headers.get("Content-Type") === "application/json"
    ? response.json()
    : response.blob();
}

export const upload = (path, file, more = {}) =>
  ask("POST", `${path}?${new URLSearchParams({ name: file.name, ...more })}`, file);
