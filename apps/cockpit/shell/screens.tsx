import { Lock, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Redirect, Route, Switch } from 'wouter';
import { useMe } from '../api/me.js';
import { ConversationScreen } from '../conversation/conversation-screen.js';
import { Home } from '../home/home.js';
import { onDemand } from '../ui/on-demand.js';
import { Empty, Loading } from '../ui/states.js';
import { UnfetchedScreen } from '../screen/crash-guard.js';
import { Screen } from '../screen/screen.js';

const Inbox = onDemand(() => import('./inbox-screen.js'));
const Changes = onDemand(() => import('../changes/changes-screen.js'));
const Allowed = onDemand(() => import('../approvals/allowed-screen.js'));
const Executions = onDemand(() => import('../executions/executions-screen.js'));
const Execution = onDemand(() => import('../executions/execution-screen.js'));
const Tasks = onDemand(() => import('../tasks/tasks-screen.js'));
const Task = onDemand(() => import('../tasks/task-screen.js'));
const Search = onDemand(() => import('../search/search-screen.js'));
const Usage = onDemand(() => import('../usage/usage-screen.js'));
const Audit = onDemand(() => import('../audit/audit-screen.js'));
const Replay = onDemand(() => import('../audit/replay-screen.js'));
const Erasures = onDemand(() => import('../audit/erasures-screen.js'));
const Commit = onDemand(() => import('../audit/commit-screen.js'));
const Withheld = onDemand(() => import('../audit/withheld-screen.js'));
const People = onDemand(() => import('../admin/people-screen.js'));
const Person = onDemand(() => import('../admin/person-screen.js'));
const Agents = onDemand(() => import('../admin/agents-screen.js'));
const Hosts = onDemand(() => import('../admin/hosts-screen.js'));

const STAND_INS = { whileLoading: <Loading />, onFailure: <UnfetchedScreen /> };

export function Screens(): ReactNode {
  const { id: me, isAdmin, isMember, isAuditor } = useMe();
  const own = `/${me.replaceAll('.', '\\.')}$`;
  return (
    <Switch>
      {isAuditor && (
        <Route path={new RegExp(`^(?!/audit($|/replay/|/commits/)|/people${own})`)}>
          <Redirect to="/audit" replace />
        </Route>
      )}
      {!isAdmin && !isAuditor && (
        <Route path={new RegExp(`^/(audit|hosts|agents|people(?!${own}))(/|$)`)}>
          <Closed to="admins" />
        </Route>
      )}
      {!isMember && (
        <Route path="/tasks/*?">
          <Closed to="members" />
        </Route>
      )}
      <Route path="/" component={Home} />
      <Route path="/conversations/:id">{({ id }) => <ConversationScreen id={id} />}</Route>
      <Route path="/inbox">
        <Inbox {...STAND_INS} />
      </Route>
      <Route path="/conversations/:id/changes">{({ id }) => <Changes id={id} {...STAND_INS} />}</Route>
      <Route path="/allowed/:id?">{({ id }) => <Allowed key={id} conversation={id} {...STAND_INS} />}</Route>
      <Route path="/executions">
        <Executions {...STAND_INS} />
      </Route>
      <Route path="/executions/:id">{({ id }) => <Execution id={id} {...STAND_INS} />}</Route>
      <Route path="/tasks">
        <Tasks {...STAND_INS} />
      </Route>
      <Route path="/tasks/:id">{({ id }) => <Task id={id} {...STAND_INS} />}</Route>
      <Route path="/search">
        <Search {...STAND_INS} />
      </Route>
      <Route path="/usage">
        <Usage {...STAND_INS} />
      </Route>
      <Route path="/audit">
        <Audit {...STAND_INS} />
      </Route>
      <Route path="/audit/replay/:stream">
        {({ stream }) => <Replay key={stream} stream={stream} {...STAND_INS} />}
      </Route>
      <Route path="/audit/erasures">
        <Erasures {...STAND_INS} />
      </Route>
      <Route path="/audit/commits/:commit">
        {({ commit }) => <Commit key={commit} commit={commit} {...STAND_INS} />}
      </Route>
      <Route path="/audit/withheld">
        <Withheld {...STAND_INS} />
      </Route>
      <Route path="/people">
        <People {...STAND_INS} />
      </Route>
      <Route path="/people/:id">{({ id }) => <Person key={id} id={id} {...STAND_INS} />}</Route>
      <Route path="/agents">
        <Agents {...STAND_INS} />
      </Route>
      <Route path="/hosts">
        <Hosts {...STAND_INS} />
      </Route>
      <Route>
        <Screen title="Not found">
          <Empty icon={SearchX} title="There is no such page">
            <Link href="/">Go home</Link>
          </Empty>
        </Screen>
      </Route>
    </Switch>
  );
}

function Closed({ to }: { to: string }): ReactNode {
  return (
    <Screen title="No access">
      <Empty icon={Lock} title={`This page is for ${to}`}>
        <Link href="/">Go home</Link>
      </Empty>
    </Screen>
  );
}
