import { text as readText } from 'node:stream/consumers';
import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../conversation/open-conversation.js';
import { ask } from '../conversation/questions.js';
import { remark } from '../conversation/wording.js';
import { JSON_FLAG, print } from '../output.js';
import { forgetLogin, LOGIN_FILE, saveLogin } from '../saved-login.js';

interface LoginFlags {
  browser?: boolean;
  json?: boolean;
}

export function loginCommand(): Command {
  return new Command('login')
    .description('save a server and your token for it, or get a sign-in link for the cockpit')
    .argument('[url]', "the server's address; the token is asked for, or read from stdin")
    .option('--browser', 'print a one-time sign-in link for the cockpit')
    .option(...JSON_FLAG)
    .action(login);
}

export function logoutCommand(): Command {
  return new Command('logout')
    .description('delete the saved login; the token itself stays valid')
    .option(...JSON_FLAG)
    .action(({ json }: LoginFlags) => {
      forgetLogin();
      print({ json }, { file: LOGIN_FILE }, () => 'No login is saved now.');
    });
}

async function login(url: string | undefined, { browser, json }: LoginFlags): Promise<void> {
  if (url === undefined && !browser) {
    const remedy = 'Run "decklog login URL", or "decklog login --browser" for a link to the cockpit.';
    throw new DecklogError('invalid_input', "The server's address is missing.", remedy);
  }
  const server = url === undefined ? undefined : { url, token: await readToken(url) };
  const client = await connect(server);
  if (server) {
    const actor = await client.me();
    saveLogin(server);
    const greeting = `Signed in to ${server.url} as ${actor.id} (${actor.role}). The token is in ${LOGIN_FILE}`;
    if (browser) remark(greeting);
    else print({ json }, { url, actor, file: LOGIN_FILE }, () => greeting);
  }
  if (browser) print({ json }, await client.createSignInLink(), (link) => link.url);
}

async function readToken(url: string): Promise<string> {
  // The client refuses a malformed address, which should come before anyone fetches a token.
  await connect({ url, token: '' });
  const { stdin } = process;
  const token = stdin.isTTY
    ? await ask(`Token for ${url}: `, { hidden: true })
    : (await readText(stdin)).trim();
  if (/^[!-~]+$/.test(token)) return token;
  const problem = token === '' ? 'No token was given.' : 'A token is one word of ASCII characters.';
  throw new DecklogError('invalid_input', problem, "Ask the server's admin for one.");
}
