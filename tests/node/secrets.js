// Turnkey's own crypto library, on bundles and ciphertext read as JSON from stdin. It opens no connection.
import { readFileSync } from "node:fs";
import * as turnkey from "@turnkey/crypto";

const { bundle, payload, privateKey, organizationId, signer, plaintext } = JSON.parse(readFileSync(0, "utf8"));
const trust = { organizationId, dangerouslyOverrideSignerPublicKey: signer };

const opened = await turnkey.decryptSecretBundle({ secretPayload: payload, embeddedPrivateKey: privateKey, ...trust });
const sealed = await turnkey.encryptSecretToBundle({ plaintext, ingressTargetBundle: bundle, ...trust });
const unpinned = await turnkey.encryptSecretToBundle({ plaintext, ingressTargetBundle: bundle, organizationId }).then(
  () => "accepted",
  (error) => error.message,
);

console.log(JSON.stringify({ opened, sealed, unpinned }));
