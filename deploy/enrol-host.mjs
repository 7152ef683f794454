// Sees to it that a host's data folder holds a token that the server at DECKLOG_URL accepts.
// Usage: enrol-host.mjs SERVER_DATA_FOLDER HOST_DATA_FOLDER
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { DecklogClient } from 'decklog/client';

const ACTOR = 'box';
/** A host tries again within 3 s, and its health is checked every 3 s. */
const REJOIN_MS = 7000;
const [serverData, hostData] = process.argv.slice(2);
const tokenFile = join(hostData, 'host-token');

const read = (file) => readFileSync(file, 'utf8').trim();
const clientWith = (token) => new DecklogClient({ url: process.env.DECKLOG_URL, token });

async function hasValidToken() {
  if (!existsSync(tokenFile)) return false;
  try {
    await clientWith(read(tokenFile)).me();
    return true;
  } catch (error) {
    if (error.code === 'unauthenticated') return false;
    throw error;
  }
}

async function newToken() {
  const admin = clientWith(process.env.DECKLOG_ADMIN_TOKEN || read(join(serverData, 'admin-token')));
  const actor = (await admin.listActors()).find(({ id }) => id === ACTOR);
  if (!actor) return admin.createActor({ id: ACTOR, role: 'host' });
  // Agents may be able to read this token, so it must never be a person's.
  if (actor.role !== 'host')
    throw new Error(`The actor ${ACTOR} has the role ${actor.role}, and is no host.`);
  return admin.createToken(ACTOR, { label: 'Compose' });
}

if (await hasValidToken()) {
  console.log('The host has its token.');
  // Compose judges the host's health next. One that outlived the server must not be judged by an old check.
  await delay(REJOIN_MS);
} else {
  const { token } = await newToken();
  rmSync(tokenFile, { force: true });
  writeFileSync(tokenFile, `${token}\n`, { mode: 0o600, flag: 'wx', flush: true });
  console.log('The host was given a token.');
}
