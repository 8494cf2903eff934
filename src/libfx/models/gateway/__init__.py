"""The native wire of the Vercel AI Gateway: version 4 of the AI SDK's language model protocol."""
