// Durations are in seconds, and times in seconds since the epoch, as in Python.

export type Backend = "native" | "wasm";
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
/** A string is base64. */
export type Bytes = Uint8Array | ArrayBuffer | string;
type Awaitable<T> = T | PromiseLike<T>;

/** Starts the backend and checks the options. Rejects with `FX_BACKEND_UNAVAILABLE` if it cannot start. */
export function createFxAgent(options?: AgentOptions): Promise<Agent>;
/** Starts fx's shell on a terminal of your own. The wasm backend rejects with `FX_BACKEND_UNSUPPORTED`. */
export function createFxTerminal(options: TerminalOptions): Promise<FxTerminal>;
/** Adapts a `Terminal` of xterm.js. */
export function xtermAdapter(xterm: Xterm): TerminalAdapter;
/** Sessions in `dir/sessions.db`, on the native backend. */
export function local(dir?: string): Durability;
/** Sessions that last as long as the agent. */
export function memory(): Durability;
/** Sessions in the browser's IndexedDB database of this name. */
export function indexedDbPersistence(name?: string): Persistence;

/** A bad argument gives a TypeError or a RangeError instead, with the code `FX_INVALID_ARGUMENT`. */
export class FxError extends Error {
  constructor(message: string, code: string, options?: { cause?: unknown });
  code: string;
}

/** Tells the model that a call failed, and the turn goes on. Anything else that a tool throws ends the turn. */
export class ToolExecutionError extends FxError {
  constructor(message: string, options?: { cause?: unknown });
}

/** Text and images for the model, and `detail` that events show but the model is not sent. */
export class ToolResult {
  constructor(text: string, more?: { images?: Bytes[]; detail?: { [key: string]: Json } });
  text: string;
}

interface CommonOptions {
  /** `auto`, the default, is native if that can start. */
  backend?: Backend | "auto";
  /** The native backend's interpreter. The default is `FX_PYTHON`, or else `python3`. */
  python?: string;
  model?: string | Model;
  provider?: string | Provider;
  instructions?: string;
  tools?: readonly Tool[];
  durability?: Durability;
  /** Anything but `allow_once` and `allow_always` denies, and so does throwing. */
  onPermission?: (request: PermissionRequest) => Awaitable<Decision | null | undefined>;
  /** Diagnostics. Its errors are ignored. */
  onEvent?: (event: Diagnostic) => unknown;
}

export interface AgentOptions extends CommonOptions {
  name?: string;
  /** For a provider that is named, or implied by the model. */
  apiKey?: string;
  gatewayChatUrl?: string;
  maxSteps?: number;
  limits?: Limits;
  compaction?: CompactionPolicy;
  /** New sessions start from it. */
  checkpoint?: Bytes;
  persistence?: Persistence;
  /** Makes the model requests, on either backend. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** The folder of the `pyodide` package. */
  pyodideUrl?: string | URL;
  /** This package's `libfx.zip`. */
  libfxUrl?: string | URL;
}

export interface Model {
  id: string;
  effort?: string;
  fast?: boolean;
  ultrafast?: boolean;
}

export interface Provider {
  name: string;
  /** With the version, as in `http://127.0.0.1:8080/v1`. */
  baseUrl: string;
  apiKey?: string;
  protocol?: "openai-chat-completions" | "openai-responses" | "anthropic-messages" | "ai-gateway";
  idleTimeout?: number;
  defaultContextWindow?: number;
}

export interface Limits {
  inputBytes?: number;
  instructionsBytes?: number;
  imagesPerPrompt?: number;
  imageBytes?: number;
  promptImageBytes?: number;
  contextImages?: number;
  contextImageBytes?: number;
  parallelTools?: number;
  stateBytes?: number;
  checkpointAfterBytes?: number;
  checkpointBytes?: number;
}

export interface CompactionPolicy {
  contextWindowTokens?: number;
  trigger?: number;
  keep?: number;
  model?: string;
}

export interface Durability {
  readonly kind: "local" | "memory";
}

/** Keeps a list of records for each session. */
export interface Persistence {
  /** In order. An unknown session has none. */
  load(sessionId: string): Awaitable<readonly string[]>;
  /**
   * Unless the session has exactly `index` records, throw an error whose code is `FX_FENCED`.
   * A `barrier`, and all before it, must be durable before this returns.
   */
  append(sessionId: string, index: number, record: string, barrier: boolean): Awaitable<unknown>;
  list(): Awaitable<readonly string[]>;
  remove(sessionId: string): Awaitable<unknown>;
}

export type Effect = "read" | "idempotent_write" | "non_idempotent_write" | "unclassified";

export type Tool<Input = any> = {
  name: string;
  description: string;
  /** The input is checked against it first. */
  inputSchema: object;
  /** A string goes to the model as it is, an `Error` as a failure, and the rest but a `ToolResult` as JSON. */
  execute(input: Input, context: ToolContext): unknown;
  /** A tool that writes runs alone. The default is the opposite of `idempotent`. */
  writes?: boolean;
  requiresApproval?: boolean | ((input: Input) => Awaitable<boolean>);
} & ({ /** Whether it may run again after a crash. */ idempotent: boolean } | { effect: Effect });

export interface ToolContext {
  sessionId: string;
  callId: string;
  /** The same for every attempt of this call. Use it as an idempotency key. */
  executionId: string;
  context: any;
  /** Aborted when the call should stop. */
  signal: AbortSignal;
  /** Reports output. If the call is interrupted, the model is shown it. */
  progress(text: string): void;
}

export type Decision = "allow_once" | "allow_always" | "reject_once";

export interface PermissionRequest {
  sessionId: string;
  callId: string;
  messageId: string;
  name: string;
  input: Record<string, any>;
  context: any;
  mode: string;
  /** Aborted when the answer is no longer wanted. */
  signal: AbortSignal;
}

export interface Diagnostic {
  type: string;
  timestamp: number;
  [field: string]: unknown;
}

export interface Agent {
  readonly backend: Backend;
  readonly name: string;
  /** The session that `prompt` and `checkpoint` use. */
  readonly sessionId: string;
  /** A handle, with a new id if none is given. The first prompt or steer creates the session. */
  session(id?: string, options?: SessionOptions): Session;
  /** The same, with its `history`. Rejects with `FX_SESSION_NOT_FOUND`. */
  openSession(id: string, options?: SessionOptions): Promise<Session>;
  /** Latest first. For the next page, give the last of this one as `after`. */
  listSessions(options?: {
    waitingOn?: WaitingOn;
    scope?: string;
    limit?: number;
    after?: SessionInfo;
  }): Promise<SessionInfo[]>;
  newSessionId(): Promise<string>;
  prompt(input: Input, options?: PromptOptions): Turn;
  checkpoint(): Promise<Uint8Array>;
  /** Waits for running turns. With a `timeout`, those that would outlast it are left to be resumed. */
  close(options?: { timeout?: number }): Promise<void>;
}

export interface SessionOptions {
  /** JSON data that is stored with each prompt, and given to tools. */
  context?: unknown;
  model?: string | Model;
  instructions?: string;
  /** A label to list the session by. */
  scope?: string;
}

export type Block =
  | { type: "text"; text: string }
  | { type: "resource"; uri: string; text: string }
  | { type: "image"; data: Bytes; mimeType?: string };
export type Input = string | readonly (string | Block)[];

export interface PromptOptions {
  /** One that the session has seen runs nothing, and gives the first turn. */
  messageId?: string;
  /** Cancels this turn and no other. */
  signal?: AbortSignal;
  /** A JSON Schema for the result's `output`. */
  output?: object;
}

export interface Session {
  readonly id: string;
  /** The latest 200 messages, as `openSession` found them. */
  readonly history: Message[];
  prompt(input: Input, options?: PromptOptions): Turn;
  /** Finishes the turn that a dead process or a closed page left open. */
  resume(options?: Omit<PromptOptions, "messageId">): Turn;
  compact(options?: Omit<PromptOptions, "output"> & { focus?: string }): Turn;
  /** Adds a message to the turn in hand, or starts one. Gives its id once it is stored. */
  steer(input: Input, options?: { messageId?: string }): Promise<string>;
  cancel(): Promise<void>;
  /** Answers an approval, when there is no `onPermission`. False if it is not waiting. */
  resolveInterrupt(id: string, approved: boolean, message?: string): Promise<boolean>;
  /** Every line after a cursor, until the agent closes. */
  stream(cursor?: number): AsyncGenerator<Line, void>;
  snapshot(): Promise<SessionSnapshot>;
  messages(options?: { before?: number; limit?: number }): Promise<{ messages: Message[]; before: number | null }>;
  checkpoint(): Promise<Uint8Array>;
  remove(): Promise<void>;
  setModel(model: string | Model): Promise<void>;
  setMode(mode: "ask" | "code"): Promise<void>;
  setConfigOption(key: "model" | "mode" | "effort" | "fast" | "ultrafast", value: string | boolean): Promise<void>;
}

/** It runs to its end whether or not anyone reads it. Each reader starts from its beginning. */
export interface Turn extends AsyncIterable<TurnEvent> {
  /** Resolves once the input is stored. */
  readonly accepted: Promise<{ messageId: string; sessionId: string }>;
  /** A turn that fails resolves too, with its `error`. */
  readonly result: Promise<TurnResult>;
  /** Its lines as NDJSON, for the body of a response. */
  readonly readable: ReadableStream<Uint8Array>;
  lines(): AsyncGenerator<Line, void>;
  cancel(): Promise<void>;
}

export type StopReason =
  "end_turn" | "max_output_tokens" | "max_model_turns" | "refused" | "cancelled" | "error" | "idle";
export type Status = "succeeded" | "failed" | "rejected" | "outcome_unknown";
export type WaitingOn = "user_message" | "approval" | "question" | "timer" | "task";

interface TurnEnd {
  stopReason: StopReason;
  usage: Usage;
  error: ErrorInfo | null;
  repeated: boolean;
  endedBySteer: boolean;
}

export interface TurnResult extends TurnEnd {
  /** The model's last reply. */
  text: string;
  output: any;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
  estimated: boolean;
  cost: number | null;
}

export interface ErrorInfo {
  name: string;
  message: string;
  code: string;
}

export interface Image {
  sha256: string;
  mimeType: string;
  sizeBytes: number;
}

export interface Call {
  id: string;
  name: string;
  input: Record<string, any>;
}

export type Message = { text: string } & (
  | { role: "user"; images: Image[] }
  | { role: "assistant"; reasoning: string; calls: Call[] }
  | { role: "tool"; callId: string; name: string; status: Status; detail: Record<string, any> | null; images: Image[] }
);

export interface SessionInfo {
  id: string;
  title: string;
  preview: string;
  scope: string | null;
  createdAt: number;
  updatedAt: number;
  turns: number;
  usage: Usage;
  waitingOn: WaitingOn | null;
}

export interface SessionSnapshot {
  status: "idle" | "running" | "waiting" | "failed";
  waitingOn: WaitingOn | null;
  failure: string | null;
  usage: Usage;
  interrupts: Extract<TurnEvent, { type: "interrupt_raised" }>[];
  queued: { messageId: string; kind: "prompt" | "steer"; text: string }[];
  messages: Message[];
  /** Give it to `stream` for what happens next. */
  cursor: number;
}

type Events<Kinds> = {
  [Type in keyof Kinds]: { type: Type; cursor: number; epoch: number; messageId: string } & Kinds[Type];
}[keyof Kinds];

/** Ignore types that you do not know: more may be added. */
export type TurnEvent = Events<{
  text_delta: { delta: string };
  reasoning_delta: { delta: string };
  user_message: { id: string; text: string };
  /** An input over 64 KiB is replaced by its start, in `inputPreview`. */
  tool_start: { id: string; name: string; input?: Record<string, any>; inputPreview?: string };
  tool_progress: { id: string; text: string };
  tool_end: {
    id: string;
    name: string;
    content: string;
    status: Status;
    isError: boolean;
    detail: Record<string, any> | null;
    images: Image[];
  };
  interrupt_raised: {
    id: string;
    kind: "approval";
    call: Call;
    question: string;
    deadline: number | null;
    subagent: string | null;
  };
  interrupt_resolved: { id: string; outcome: string; text: string };
  /** Drop the text that the failed request had written. */
  model_retry: { error: ErrorInfo; attempt: number; attemptLimit: number; delay: number };
  compaction_started: { trigger: "request" | "threshold" | "overflow" };
  compaction_finished: { summary: string | null; error: ErrorInfo | null; tokensBefore: number; tokensAfter: number };
  notice: { text: string };
}>;

export type Line =
  | TurnEvent
  | Events<{
      turn_start: { sessionId: string; input: string; images: Image[] };
      turn_resume: {};
      turn_yield: {};
      reply_end: { complete: boolean; usage: Usage };
      tool_run: { id: string };
      turn_end: TurnEnd;
      idle: { requestId: string };
    }>;

export interface TerminalOptions extends CommonOptions {
  terminal: TerminalAdapter;
  /** Those of bare `fx`, such as `["--resume", "last"]`. */
  args?: readonly string[];
  /** Describes the terminal, as `TERM` and `NO_COLOR` do. */
  env?: Record<string, string>;
  workspace?: string;
  /** fx's own tools, for files and commands. The default is true. */
  builtInTools?: boolean;
}

export interface TerminalAdapter {
  readonly cols: number;
  readonly rows: number;
  /** Defaults for the option `env`. */
  readonly env?: Record<string, string>;
  /** The next write waits for a promise. If it throws, the shell ends with the code 129. */
  write(text: string): unknown;
  /** These two may return a function that unsubscribes. */
  onData?(callback: (data: string | Uint8Array) => void): unknown;
  onResize?(callback: (cols: number, rows: number) => void): unknown;
}

export interface Xterm {
  readonly cols: number;
  readonly rows: number;
  write(text: string, parsed?: () => void): void;
  onData(listener: (data: string) => void): { dispose(): void };
  onResize(listener: (size: { cols: number; rows: number }) => void): { dispose(): void };
}

export interface FxTerminal {
  /** Resolves once the session is drawn, or else when the shell ends. */
  readonly interactive: Promise<void>;
  /** The exit code, once the work is saved. */
  readonly exited: Promise<number>;
  /** That of the session that the user is in. */
  sessionId(): Promise<string>;
  /** Gives it what the user has typed or pasted. */
  write(data: string | Uint8Array): void;
  resize(cols: number, rows: number): Promise<void>;
  /** Ends it, with the code 130. */
  abort(): void;
}

export {};
