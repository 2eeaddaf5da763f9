// Logged-in devices: telling them apart, naming them and logging them out.
import { Activity } from "./activity.js";
import { api } from "./api.js";
import { Badge, Buttons, SteadyButton, useAction } from "./controls.js";
import { say, when } from "./language.js";
import { Empty, Loading, typed } from "./layout.js";
import { reload, useApi } from "./live.js";
import { html, useEffect, useRef, useState } from "./preact.js";
import { visible } from "./visible.js";

const MAX_NAME_CHARS = 60;

/** @param {{device: Device, onClose: () => void}} props */
function RenameForm({ device, onClose }) {
  const [name, setName] = useState(device.name);
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => field.current?.select(), []);
  const action = useAction();
  /** @param {Event} event */
  function save(event) {
    event.preventDefault();
    action.run(() => api(`devices/${device.deviceId}/rename`, { name }).then(reload).then(onClose));
  }
  return html`<form class="wide stack" onSubmit=${save}>
    <input
      type="text"
      required
      maxlength=${MAX_NAME_CHARS}
      aria-label=${say("设备名称", "Name of the device")}
      ref=${field}
      value=${name}
      onInput=${typed(setName)}
    />
    <${Buttons} action=${action}>
      <button type="button" onClick=${onClose}>${say("取消", "Cancel")}</button>
      <button class="primary">${say("保存", "Save")}</button>
    <//>
  </form>`;
}

/** @param {{device: Device, onClose: () => void}} props */
function RevokeQuestion({ device: { deviceId, current }, onClose }) {
  const action = useAction();
  const revoke = () =>
    action.run(() => api(`devices/${deviceId}`, undefined, { method: "DELETE" }).then(reload));
  const warning = say(
    "它会立即退出登录。丢失的手机仍会收到推送，请同时在 config.toml 里更换通知的主题或密钥。",
    "It is logged out at once. A lost phone still gets pushes, so also change your notifiers' topics or keys in config.toml.",
  );
  return html`<div class="wide stack">
    <p class="note">${warning}</p>
    <${Buttons} action=${action}>
      <button onClick=${onClose}>${say("保留", "Keep it")}</button>
      <${SteadyButton} kind="danger" onClick=${revoke}>
        ${current ? say("确认退出登录", "Yes, log out") : say("确认移除", "Yes, revoke")}
      <//>
    <//>
  </div>`;
}

/** @param {Device} device */
function describeUse({ current, lastUsedAt }) {
  if (current) return say("正在使用", "In use now");
  if (!lastUsedAt) return say("还没有用过", "Not used yet");
  return say(`最近使用：${when(lastUsedAt)}`, `Last used ${when(lastUsedAt)}`);
}

/** @param {{device: Device}} props */
function DeviceRow({ device }) {
  const [step, setStep] = useState(/** @type {"rename" | "revoke" | null} */ (null));
  const close = () => setStep(null);
  const [since, until] = [when(device.createdAt), when(device.expiresAt)];
  const buttons = html`<div class="buttons">
    <button onClick=${() => setStep("rename")}>${say("改名", "Rename")}</button>
    <button class="danger" onClick=${() => setStep("revoke")}>
      ${device.current ? say("退出登录", "Log out") : say("移除", "Revoke")}
    </button>
  </div>`;
  return html`<li class="device">
    <div>
      <strong>${visible(device.name)}</strong>${" "}
      ${device.current && html`<${Badge} tone="busy">${say("本设备", "This device")}<//>`}
    </div>
    ${!step && buttons}
    <div class="wide">
      <small>${describeUse(device)}</small>
      <small>${say(`${since} 登录，${until} 到期`, `Logged in ${since}, until ${until}`)}</small>
    </div>
    ${step === "rename" && html`<${RenameForm} device=${device} onClose=${close} />`}
    ${step === "revoke" && html`<${RevokeQuestion} device=${device} onClose=${close} />`}
  </li>`;
}

/** Shown only where this page came with a certificate of the gateway's own authority. */
function CertificateLink() {
  if (!useApi("/gateway/login/authority.json").data?.fingerprint) return null;
  return html`<small>
    ${say("浏览器提示连接不安全？", "Does this browser warn about the connection? ")}
    <a class="link" href="/gateway/login?certificate">${say("安装证书", "Install the certificate")}</a>
  </small>`;
}

export function Devices() {
  const { data, error } = useApi("devices");
  if (!data) return html`<${Loading} error=${error} />`;
  /** @type {Device[]} */
  const devices = data.devices;
  const list = html`<ul class="card list">
    ${devices.map((device) => html`<${DeviceRow} key=${device.deviceId} device=${device} />`)}
  </ul>`;
  const none = html`<${Empty}>${say("还没有浏览器登录过。", "No browser has logged in.")}<//>`;
  const howToAdd = say(
    "要添加设备，请在网关所在的电脑上运行 ",
    "To add a device, run this on the gateway's machine: ",
  );
  return html`${devices.length ? list : none}
    <small>${howToAdd}<code>dsh-gateway pair</code></small>
    <${CertificateLink} />
    <${Activity} devices=${devices} />`;
}
