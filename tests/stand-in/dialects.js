// How each later release is reported to differ from 0.2.1. Neither could be run to confirm it.
import * as calls from "./calls.js";
import * as log from "./log-shapes.js";
import * as names from "./subagent-names.js";

const CALLS = {
  "session/events": calls.history,
  "session/prompt": calls.promptOrRetry,
  "subagents/interruptByUser": calls.interruptByUser,
  "credentials/describe": calls.describeCredentials,
};

const LOG_RULES = [names.inCatalog, names.inToolResult, names.inSendMessage, log.retry];

export const DIALECTS = {
  "0.2.2": {
    version: "0.2.2-rc.3",
    calls: { ...CALLS, "session/page": calls.history },
    removed: ["subagents/interruptByParent"],
    logRules: [...LOG_RULES, log.searchWithoutModel],
  },
  0.3: {
    version: "0.3.0-rc.4",
    calls: { ...CALLS, "models/catalog": calls.modelCatalog, "session/list": calls.listSessions },
    removed: [
      "subagents/interruptByParent",
      "session/page",
      "session/canOpenWorkspacePath",
      "session/openWorkspacePath",
      "session/workspacePathApplications",
      "session/modelCatalog",
      "session/initializeDefaultModel",
    ],
    logRules: [...LOG_RULES, log.firstTask, log.markedSource, log.contentRefused, log.folderMove],
    printsSeveralUrls: true,
    hasLoginPage: true,
    lacksPluginEvents: true,
  },
};
