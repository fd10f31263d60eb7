export const API = '/api/chat';

/** What the server refused, and why. `code` and `paths` come with a refusal to undo, redo or apply. */
export class Refusal extends Error {
  code?: string;
  paths?: string[];
}

export function get<Result>(url: string): Promise<Result> {
  return fetch(url).then(read<Result>);
}

export function post<Result>(url: string, body?: object): Promise<Result> {
  return fetch(url, { method: 'POST', body: JSON.stringify(body) }).then(read<Result>);
}

export function explain(error: Error): string {
  // This is how `fetch` says that it got no answer.
  return error instanceof TypeError ? 'The server cannot be reached.' : error.message;
}

async function read<Result>(response: Response): Promise<Result> {
  const isJson = response.headers.get('content-type')?.includes('json');
  const body = isJson ? await response.json() : { message: await response.text() };
  if (!response.ok) throw Object.assign(new Refusal(), body);
  return body;
}
