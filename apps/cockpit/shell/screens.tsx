import { SearchX } from 'lucide-react';
import { lazy, Suspense, type ReactNode } from 'react';
import { Link, Route, Switch } from 'wouter';
import { ConversationScreen } from '../conversation/conversation-screen.js';
import { Home } from '../home/home.js';
import { Empty, Loading } from '../ui/states.js';
import { Screen } from './screen.js';

const Executions = lazy(() => import('../executions/executions-screen.js'));
const Execution = lazy(() => import('../executions/execution-screen.js'));
const Tasks = lazy(() => import('../tasks/tasks-screen.js'));
const Task = lazy(() => import('../tasks/task-screen.js'));
const People = lazy(() => import('../admin/people-screen.js'));
const Person = lazy(() => import('../admin/person-screen.js'));
const Hosts = lazy(() => import('../admin/hosts-screen.js'));

export function Screens(): ReactNode {
  return (
    <Suspense fallback={<Loading />}>
      <Switch>
        <Route path="/" component={Home} />
        <Route path="/conversations/:id">{({ id }) => <ConversationScreen id={id} />}</Route>
        <Route path="/executions" component={Executions} />
        <Route path="/executions/:id">{({ id }) => <Execution id={id} />}</Route>
        <Route path="/tasks" component={Tasks} />
        <Route path="/tasks/:id">{({ id }) => <Task id={id} />}</Route>
        <Route path="/people" component={People} />
        <Route path="/people/:id">{({ id }) => <Person id={id} />}</Route>
        <Route path="/hosts" component={Hosts} />
        <Route>
          <Screen title="Not found">
            <Empty icon={SearchX} title="There is no such page">
              <Link href="/">Go to the start</Link>
            </Empty>
          </Screen>
        </Route>
      </Switch>
    </Suspense>
  );
}
