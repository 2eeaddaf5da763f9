// What the console and Hana's tab say to a user who is on the locked release of dsh.
import { say } from "./language.js";

/** @param {string} release */
export const moveLabel = (release) => say(`换到 dsh ${release}`, `Move to dsh ${release}`);

/** @param {LockedRelease} lockedRelease */
function nextStep({ pinned, offer, movingTo }) {
  if (movingTo) {
    return say(
      `没有会话在运行时，就会换到 dsh ${movingTo}。`,
      `dsh ${movingTo} takes over when no session is running.`,
    );
  }
  if (offer) {
    return say(
      `dsh ${offer} 已在本机演练，可以使用。更换会等到没有会话在运行，并先备份你的会话。`,
      `dsh ${offer} was rehearsed on this machine, and can be used. The move waits until no session is running, and backs up your sessions first.`,
    );
  }
  if (pinned) {
    return say(
      "你的设置指定了这个版本。去掉该设置，网关就会寻找更新的版本。",
      "Your settings ask for this release. Remove that, and the gateway looks for a newer one.",
    );
  }
  return say(
    "一旦有更新的版本能在本机使用，这里会提示你更换。",
    "Once a newer release works on this machine, the move is offered here.",
  );
}

/** @param {{dshVersion: string, lockedRelease: LockedRelease}} health */
export function lockedReleaseNote({ dshVersion, lockedRelease }) {
  const warning = say(
    `正在使用 dsh ${dshVersion}，这个旧版本有已公开的沙箱逃逸漏洞。`,
    `This is dsh ${dshVersion}, an old release with published sandbox escapes. `,
  );
  return warning + nextStep(lockedRelease);
}
