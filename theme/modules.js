// Lets the other files act just after one of dsh's client modules has started.
/* exported afterModule */

/** @typedef {(context: DshContext, require: DshRequire) => void} ModuleHook */

/** @type {Map<string, ModuleHook>} */
const moduleHooks = new Map();

/**
 * @param {string} id
 * @param {ModuleHook} hook
 */
function afterModule(id, hook) {
  moduleHooks.set(`@deepseek-ai/${id}`, hook);
}

/**
 * Every other module passes through untouched, and a hook that fails leaves dsh running.
 * @param {DshRegistration} registration
 * @returns {DshRegistration}
 */
function hooked(registration) {
  const hook = moduleHooks.get(registration.id);
  if (!hook) return registration;
  // dsh loads a queued registration a second time once its loader is live.
  moduleHooks.delete(registration.id);
  return {
    ...registration,
    factory(require) {
      const plugin = registration.factory(require);
      const { apply } = plugin;
      plugin.apply = (context, ...rest) => {
        const result = apply(context, ...rest);
        try {
          hook(context, require);
        } catch (error) {
          console.warn(`dsh-gateway cannot adapt ${registration.id}`, error);
        }
        return result;
      };
      return plugin;
    },
  };
}

/** @type {DshLoader | undefined} */
let moduleLoader;
Object.defineProperty(window, "__ModuleLoader__", {
  configurable: true,
  get: () => moduleLoader,
  /** @param {DshLoader} loader */
  set(loader) {
    moduleLoader = loader;
    /**
     * @param {DshLoader["load"]} load
     * @returns {DshLoader["load"]}
     */
    const wrap = (load) => (registration) => load.call(loader, hooked(registration));
    let load = wrap(loader.load);
    // dsh replaces `load` as it boots, and plugins wrap whatever they find there.
    Object.defineProperty(loader, "load", {
      configurable: true,
      get: () => load,
      set(next) {
        load = wrap(next);
      },
    });
  },
});
