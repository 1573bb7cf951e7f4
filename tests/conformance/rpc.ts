// JSON-RPC, with the members that these programs read.

export type Fields = Record<string, unknown>;

export interface Params extends Fields {
  name?: string;
  uri?: string;
  arguments?: Fields;
  _meta?: Fields;
}

export interface Message {
  id?: string | number;
  method?: string;
  params?: Params;
  result?: Fields;
  error?: { code: number; message: string };
}

export interface Schema {
  type?: string;
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
}

export const encode = (message: Message) => JSON.stringify({ jsonrpc: "2.0", ...message });

/** Our requests that await their replies. */
export class Outstanding {
  #waiting = new Map<Message["id"], (reply: Message) => void>();
  #count = 0;

  send(request: Message, write: (message: Message) => void): Promise<Message> {
    const id = ++this.#count;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      write({ id, ...request });
    });
  }

  settle(reply: Message) {
    this.#waiting.get(reply.id)?.(reply);
    this.#waiting.delete(reply.id);
  }
}
