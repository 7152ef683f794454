import shared from '@eventstore/db-client/generated/shared_pb.js';
import rpc from '@eventstore/db-client/generated/status_pb.js';
import streams, {
  type AppendReq,
  type AppendResp,
  type BatchAppendReq,
  type BatchAppendResp,
} from '@eventstore/db-client/generated/streams_pb.js';
import type { sendUnaryData, ServerDuplexStream, ServerReadableStream } from '@grpc/grpc-js';
import any from 'google-protobuf/google/protobuf/any_pb.js';
import { tooLarge, type Ending } from './faults.js';
import { endCall, type Node } from './node.js';
import type { Append, Outcome, Proposed } from './store.js';

export function serveAppend(
  node: Node,
  call: ServerReadableStream<AppendReq, AppendResp>,
  answer: sendUnaryData<AppendResp>,
): void {
  const requests: AppendReq[] = [];
  call.on('data', (request: AppendReq) => requests.push(request));
  call.on('end', () => {
    // A cancelled call ends too, and a part of an append must never be stored.
    if (call.cancelled || requests.length === 0) return;
    const options = requests[0]!.getOptions()!;
    const append = {
      stream: Buffer.from(options.getStreamIdentifier()!.getStreamName_asU8()).toString(),
      expected: options.hasAny()
        ? ('any' as const)
        : options.hasRevision()
          ? Number(options.getRevision())
          : -1,
      events: requests.slice(1).map((request) => proposed(request.getProposedMessage()!)),
    };
    const result = node.redirect(call.metadata) ?? perform(node, append);
    if (result === 'silence' || result === 'clean-end') return;
    if (!('kind' in result)) answer(result);
    else if (result.kind === 'too-large') answer(tooLarge(result.limit));
    else answer(null, appendResponse(result));
  });
}

export function serveBatchAppend(
  node: Node,
  call: ServerDuplexStream<BatchAppendReq, BatchAppendResp>,
): void {
  const parts = new Map<string, BatchAppendReq[]>();
  call.on('data', (request: BatchAppendReq) => {
    const correlation = request.getCorrelationId()!.getString();
    const requests = [...(parts.get(correlation) ?? []), request];
    if (!request.getIsFinal()) return void parts.set(correlation, requests);
    parts.delete(correlation);
    const options = requests[0]!.getOptions()!;
    const append = {
      stream: Buffer.from(options.getStreamIdentifier()!.getStreamName_asU8()).toString(),
      expected: options.hasAny()
        ? ('any' as const)
        : options.hasStreamPosition()
          ? Number(options.getStreamPosition())
          : -1,
      events: requests.flatMap((part) => part.getProposedMessagesList().map(proposed)),
    };
    const result = node.redirect(call.metadata) ?? perform(node, append);
    if (typeof result === 'string' || !('kind' in result)) return endCall(call, result);
    call.write(
      batchResponse(result)
        .setCorrelationId(request.getCorrelationId())
        .setStreamIdentifier(options.getStreamIdentifier()),
    );
  });
}

function perform(node: Node, append: Append): Outcome | Ending {
  node.appends.push(append);
  if (node.isHung()) return 'silence';
  const fault = node.faults.take('append');
  if (!fault) return node.store.append(append);
  if (fault.stored) node.store.append(append);
  return fault.ending;
}

function proposed(message: AppendReq.ProposedMessage | BatchAppendReq.ProposedMessage): Proposed {
  return {
    id: message.getId()!.getString(),
    type: message.getMetadataMap().get('type')!,
    contentType: message.getMetadataMap().get('content-type')!,
    data: message.getData_asU8(),
    metadata: message.getCustomMetadata_asU8(),
  };
}

function appendResponse(outcome: Exclude<Outcome, { kind: 'too-large' }>): AppendResp {
  const { AppendResp } = streams;
  if (outcome.kind === 'wrong-revision') {
    const wrong = new AppendResp.WrongExpectedVersion();
    if (outcome.current < 0) wrong.setCurrentNoStream(new shared.Empty());
    else wrong.setCurrentRevision(String(outcome.current));
    return new AppendResp().setWrongExpectedVersion(wrong);
  }
  const offset = String(outcome.last.position);
  return new AppendResp().setSuccess(
    new AppendResp.Success()
      .setCurrentRevision(String(outcome.last.revision))
      .setPosition(new AppendResp.Position().setCommitPosition(offset).setPreparePosition(offset)),
  );
}

function batchResponse(outcome: Outcome): BatchAppendResp {
  if (outcome.kind === 'too-large')
    return batchError(
      'MaximumAppendSizeExceeded',
      new shared.MaximumAppendSizeExceeded().setMaxappendsize(outcome.limit),
    );
  if (outcome.kind === 'wrong-revision') {
    const wrong = new shared.WrongExpectedVersion();
    if (outcome.current >= 0) wrong.setCurrentStreamRevision(String(outcome.current));
    return batchError('WrongExpectedVersion', wrong);
  }
  const offset = String(outcome.last.position);
  return new streams.BatchAppendResp().setSuccess(
    new streams.BatchAppendResp.Success()
      .setCurrentRevision(String(outcome.last.revision))
      .setPosition(new shared.AllStreamPosition().setCommitPosition(offset).setPreparePosition(offset)),
  );
}

function batchError(name: string, message: { serializeBinary(): Uint8Array }): BatchAppendResp {
  const details = new any.Any();
  details.pack(message.serializeBinary(), `event_store.client.${name}`);
  return new streams.BatchAppendResp().setError(new rpc.Status().setDetails(details));
}
