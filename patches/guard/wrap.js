/**
 * Wraps a method of a service's class. A preset may make instances of its own, and gets it too.
 * Returns false if this dsh has no such method.
 * @param {any} service
 * @param {string} name
 * @param {(original: (...args: any[]) => any, ...args: any[]) => any} wrapper
 */
export function wrapMethod(service, name, wrapper) {
  let owner = Object.getPrototypeOf(service);
  while (owner && !Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner);
  if (!owner) return false;
  // dsh starts a service again when its settings change.
  const original = owner[name].unwrapped ?? owner[name];
  /** @this {unknown} @param {any[]} args */
  function wrapped(...args) {
    return wrapper(original.bind(this), ...args);
  }
  owner[name] = Object.assign(wrapped, { unwrapped: original });
  return true;
}
