// @ts-check
// The globals of a script. Its value is the event loop's side of them.

/**
 * @typedef {object} Host
 * @property {(id: number, kind: string, json: string) => void} request
 * @property {(id: number, milliseconds: number) => void} sleep
 * @property {(line: string) => void} log
 * @property {() => void} literal
 *
 * @typedef {object} Pending
 * @property {(value: unknown) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {Error} [error] Made with the request, to have its line. A timer has none.
 */

(/** @type {Host} */ host, /** @type {string} */ params) => {
  const { parse, stringify, rawJSON } = /** @type {JSON & {rawJSON(text: string): object}} */ (
    JSON
  );

  /**
   * An integer that a number would round becomes a BigInt.
   * @type {(key: string, value: unknown, context?: {source?: string}) => unknown}
   */
  const keepDigits = (_, value, { source = "" } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value;
  /** @type {(json: string) => unknown} */
  const read = (json) => (/\d{16}/.test(json) ? parse(json, keepDigits) : parse(json));
  Object.defineProperty(BigInt.prototype, "toJSON", {
    value() {
      return rawJSON(this.toString());
    },
  });

  /** @type {(key: string, value: unknown) => unknown} */
  const spelledOut = (_, value) => {
    if (value instanceof Error) return String(value);
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Promise) return "[a promise: await it]";
    return value instanceof Set ? [...value] : value;
  };
  /** @type {(value: unknown) => string} */
  const show = (value) =>
    (typeof value === "object" && !(value instanceof Error)
      ? String(stringify(value, spelledOut))
      : String(value)
    ).toWellFormed();

  /** @type {Map<number, Pending>} */
  const pending = new Map();
  /** @type {Map<Promise<unknown>, unknown>} */
  const unhandled = new Map();
  let lastId = 0;
  let requests = 0;
  /** @type {{value: unknown} | {thrown: unknown} | undefined} */
  let ending;
  // Until then, a script that ends has only started its work, as with `main()` on the last line.
  let hasAwaited = false;

  /** @type {(kind: string, body: object) => Promise<unknown>} */
  const request = (kind, body) => {
    const error = Object.assign(new Error(), { name: "ToolError" });
    return new Promise((resolve, reject) => {
      host.request(++lastId, kind, stringify(body));
      pending.set(lastId, { resolve, reject, error });
      requests++;
    });
  };
  /** @type {(action: (...values: unknown[]) => void, milliseconds?: unknown, ...values: unknown[]) => number} */
  const setTimeout = (action, milliseconds, ...values) => {
    host.sleep(++lastId, Math.min(Math.max(Number(milliseconds) || 0, 0), 2 ** 31));
    pending.set(lastId, { resolve: () => action(...values), reject() {} });
    return lastId;
  };
  /** @type {(name: string, args?: object, options?: object) => Promise<unknown>} */
  const call = (name, args, options) => request("call", { ...options, name, arguments: args });
  /**
   * `await` and JSON.stringify look for the two names, which must not become calls.
   * @type {(member: (name: string) => unknown, target?: object) => object}
   */
  const withAnyMember = (member, target = {}) =>
    new Proxy(target, {
      get: (_, name) =>
        typeof name === "string" && name !== "then" && name !== "toJSON" ? member(name) : undefined,
    });
  /** @type {(...values: unknown[]) => void} */
  const log = (...values) => host.log(values.map(show).join(" "));

  Object.assign(globalThis, {
    params: read(params),
    call,
    tools: withAnyMember((server) =>
      // Search shows `server__tool(args)`, so that is written too.
      withAnyMember(
        (tool) => call.bind(undefined, `${server}__${tool}`),
        call.bind(undefined, server),
      ),
    ),
    /** @type {(query: string, options?: object) => Promise<unknown>} */
    search: (query, options) => request("search", { ...options, query }),
    /** @type {(handle: string, options?: object) => Promise<unknown>} */
    read: (handle, options) => request("read", { ...options, handle }),
    console: withAnyMember(() => log),
    setTimeout,
    /** @type {(id: number) => void} */
    clearTimeout(id) {
      if (!pending.get(id)?.error) pending.delete(id);
    },
    /** @type {(milliseconds: number) => Promise<unknown>} */
    sleep: (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds)),
  });
  Object.defineProperty(globalThis, "__rejected", {
    /** @type {(promise: Promise<unknown>, reason: unknown, isHandled: boolean) => unknown} */
    value: (promise, reason, isHandled) =>
      isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason),
  });

  return {
    /** @param {() => Promise<unknown>} main */
    async start(main) {
      try {
        ending = { value: await main() };
      } catch (thrown) {
        ending = { thrown };
      }
    },

    /** @type {(id: number, isValue: boolean, text: string) => void} */
    answer(id, isValue, text) {
      const { resolve, reject, error } = pending.get(id) ?? {};
      pending.delete(id);
      hasAwaited ||= !ending;
      if (error) requests--;
      if (isValue) resolve?.(read(text));
      else if (error) reject?.(Object.assign(error, { message: text }));
    },

    /**
     * The result, once there is one. A call that nobody awaits still runs, and may still fail.
     * @returns {string | undefined}
     */
    outcome() {
      if (ending && "thrown" in ending) throw ending.thrown;
      // A timer that outlives a finished script is one that lost a race.
      const isFinished = ending && (hasAwaited || ending.value !== undefined);
      if (isFinished ? requests > 0 : pending.size > 0) return undefined;
      for (const reason of unhandled.values()) throw reason;
      if (!ending) throw new Error("it awaits a promise that will never settle");
      const { value } = ending;
      if (value === null || ["number", "bigint", "boolean"].includes(typeof value)) host.literal();
      return value === undefined ? "" : show(value);
    },
  };
};
