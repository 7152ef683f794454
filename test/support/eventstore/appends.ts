import shared from '@eventstore/db-client/generated/shared_pb.js';
import rpc from '@eventstore/db-client/generated/status_pb.js';
import streams, {
  type BatchAppendReq,
  type BatchAppendResp,
} from '@eventstore/db-client/generated/streams_pb.js';
import type { ServerDuplexStream } from '@grpc/grpc-js';
import any from 'google-protobuf/google/protobuf/any_pb.js';
import { endCall, type Node } from './node.js';
import type { Ending } from './faults.js';
import type { Append, Outcome, Proposed } from './store.js';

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
    const response = typeof result === 'string' ? undefined : responseTo(result);
    if (!response) return endCall(call, result as Ending);
    call.write(
      response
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

function proposed(message: BatchAppendReq.ProposedMessage): Proposed {
  return {
    id: message.getId()!.getString(),
    type: message.getMetadataMap().get('type')!,
    contentType: message.getMetadataMap().get('content-type')!,
    data: message.getData_asU8(),
    metadata: message.getCustomMetadata_asU8(),
  };
}

/** Most failures of an append come inside its answer, and leave the call open. */
function responseTo(result: Outcome | Exclude<Ending, string>): BatchAppendResp | undefined {
  if (!('kind' in result))
    return result.inAnswer && failure(result.inAnswer, new shared.Empty(), result.details);
  if (result.kind === 'deleted')
    return failure('event_store.client.StreamDeleted', new shared.StreamDeleted());
  if (result.kind === 'too-large') {
    const limit = new shared.MaximumAppendSizeExceeded().setMaxappendsize(result.limit);
    return failure('event_store.client.MaximumAppendSizeExceeded', limit);
  }
  if (result.kind === 'wrong-revision') {
    const wrong = new shared.WrongExpectedVersion();
    if (result.current >= 0) wrong.setCurrentStreamRevision(String(result.current));
    return failure('event_store.client.WrongExpectedVersion', wrong);
  }
  const offset = String(result.last.position);
  return new streams.BatchAppendResp().setSuccess(
    new streams.BatchAppendResp.Success()
      .setCurrentRevision(String(result.last.revision))
      .setPosition(new shared.AllStreamPosition().setCommitPosition(offset).setPreparePosition(offset)),
  );
}

function failure(type: string, message: { serializeBinary(): Uint8Array }, words = ''): BatchAppendResp {
  const details = new any.Any();
  details.pack(message.serializeBinary(), type);
  return new streams.BatchAppendResp().setError(new rpc.Status().setDetails(details).setMessage(words));
}
