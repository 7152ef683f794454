import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { finishTurn, loggedEvents } from '../e2e/scenes.js';
import { describeEachHarness, DUMMY_KEY } from '../support/harnesses.js';
import { callTool, fail, hold, readFile, say, shell, think } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { decklog, environmentOf } from '../terminal/command-line.js';

const NOTES_PASS = 'Zdummy-value-for-the-notes';
const skill = resolve('test/seats/haiku');
const notes = mkdtempSync(join(tmpdir(), 'decklog-notes-'));
afterAll(() => rmSync(notes, { recursive: true }));

const TOOLS = { pi: ['bash', 'read', 'ls'], 'claude-code': ['Bash', 'Read', 'Glob'] };
const seat = (harness) => ({
  model: 'claude-opus-4-6',
  thinking: 'low',
  tools: TOOLS[harness],
  skills: [skill],
  secrets: ['NOTES_ID'],
  sandbox: { write: [notes] },
  policy: { allow: ['mcp__notes__find', 'env'] },
  mcpServers: {
    notes: {
      command: process.execPath,
      args: [resolve('test/seats/notes-server.js')],
      env: { NOTES_FILE: join(notes, harness), NOTES_TOKEN: '${NOTES_ID}' },
    },
    broken: { command: 'false' },
  },
});
const stage = new Stage({
  env: { NOTES_ID: NOTES_PASS },
  config: JSON.stringify({ seats: { pi: seat('pi'), 'claude-code': seat('claude-code') } }),
});

describeEachHarness('a seat with options', (harness) => {
  let id, owner, session;
  beforeAll(async () => ({ id, owner } = await stage.conversation(harness)));
  beforeEach(async () => {
    session = await owner.attach(id);
    await session.takeOver();
  });
  const nextApproval = (shown) =>
    session.until(({ approvals }) =>
      approvals.find(({ intentDisplay }) => intentDisplay.text.includes(shown)),
    );

  it('says why there is nothing to compact yet', async () => {
    await expect(owner.compact(id)).rejects.toThrow(/was not compacted\. .*(No messages|Nothing to compact)/);
  });

  it('names its options in the API, the command and the log', async () => {
    const equipment = {
      thinking: 'low',
      tools: TOOLS[harness],
      mcpServers: ['notes', 'broken'],
      skills: ['haiku'],
    };
    const seats = await owner.listSeats();
    expect(seats.find(({ id }) => id === harness).equipment).toEqual(equipment);
    expect(JSON.stringify(seats)).not.toContain(notes);
    const reserved = (await loggedEvents(stage, id)).find(({ data }) => data.reservation);
    expect(reserved.data.reservation.seat).toEqual({ model: 'claude-opus-4-6', equipment });
    const { stdout } = await decklog(environmentOf(stage, owner), ['seats']);
    expect(stdout.replace(/ +/g, ' ')).toContain(
      `Tools ${TOOLS[harness].join(', ')}\nMCP servers notes, broken\nSkills haiku`,
    );
  });

  it('gives the model its name, thinking level, tools and skills', async () => {
    const use =
      harness === 'pi' ? readFile(join(skill, 'SKILL.md')) : callTool('Skill', { skill: 'seat:haiku' });
    const search = harness === 'pi' ? callTool('ls', {}) : callTool('Glob', { pattern: '*' });
    const prompt = stage.model.prompt(search, use);
    await finishTurn(session, prompt);

    const [{ body }] = stage.model.requestsFor(prompt);
    expect(body).toMatchObject({ model: 'claude-opus-4-6', output_config: { effort: 'low' } });
    const offered = body.tools.map(({ name }) => name);
    expect(offered).toEqual(expect.arrayContaining([...TOOLS[harness], 'mcp__notes__add']));
    expect(offered.filter((name) => /^(edit|write)$/i.test(name))).toEqual([]);
    expect(JSON.stringify(body)).toContain('Turns a commit message into a haiku');
    expect(JSON.stringify(stage.model.requests.at(-1).body)).toContain('five, seven and five');
    expect(said(session, 'notice').filter((text) => text.includes('broken'))).toHaveLength(1);
  });

  it('passes each call of an MCP tool through the gate', async () => {
    const call = (tool, text) => callTool(`mcp__notes__${tool}`, { text });
    const sent = await session.send(
      stage.model.prompt(call('add', 'refused'), call('add', 'wanted'), call('find', 'ruled')),
    );
    await session.deny(await nextApproval('refused'));
    await session.approve(await nextApproval('wanted'));
    await sent.ended;
    expect(readFileSync(join(notes, harness), 'utf8')).toBe('add wanted\nfind ruled\n');
    expect(said(session, 'tool').at(-1)).toBe('find ruled with [masked]');
  });

  it('keeps its secrets out of the log, wherever the agent puts them', async () => {
    const [start, end] = [DUMMY_KEY.slice(0, 12), DUMMY_KEY.slice(12)];
    const pause = hold();
    const refusal = fail(400, Infinity, `Bad key ${DUMMY_KEY}`);
    const sent = await session.send(
      stage.model.prompt(
        think(`It is ${DUMMY_KEY}.`),
        say(`Key: ${start}`, pause, `${end}!`),
        shell('env'),
        shell(`printf '%s' ${DUMMY_KEY}; printenv NOTES_ID | head -c 23`),
        refusal,
      ),
    );
    await session.until(() => said(session, 'assistant').at(-1).endsWith('Key: '));
    pause.release();
    await session.approve(await nextApproval(`printf '%s' [masked]`));
    await sent.ended;

    expect(said(session, 'assistant')).toContainEqual(
      expect.stringContaining('It is [masked].Key: [masked]!'),
    );
    expect(said(session, 'tool').at(-2)).toContain('ANTHROPIC_API_KEY=key-stand-in');
    expect(said(session, 'tool').at(-1)).toBe('[masked][masked]');
    expect(said(session, 'notice').at(-1)).toContain('Bad key [masked]');
    const everything = JSON.stringify(await loggedEvents(stage, id)) + stage.server.stderr;
    expect([start, end, NOTES_PASS].filter((piece) => everything.includes(piece))).toEqual([]);
  });

  it('compacts when its controller asks, and holds a prompt back meanwhile', async () => {
    // pi keeps the last 20,000 tokens as they are.
    await finishTurn(session, stage.model.prompt(say('filler '.repeat(15_000))));
    await finishTurn(session, 'One more.');
    const { person: watcher } = await stage.join(id);
    await expect(watcher.compact(id)).rejects.toMatchObject({ code: 'forbidden' });

    const before = said(session, 'notice').length;
    const command = decklog(environmentOf(stage, owner), ['compact', id]);
    await session.until(() => said(session, 'notice').length > before);
    await finishTurn(session, 'And now?');
    expect(await command).toMatchObject({ code: 0, stderr: '' });

    const roles = session.state.transcript.messages.map(({ role }) => role);
    expect(roles.slice(-4)).toEqual(['notice', 'compaction', 'user', 'assistant']);
    expect(JSON.stringify(stage.model.requestsFor('And now?')[0].body)).not.toContain('Key: ');
  });
});
