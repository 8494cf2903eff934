"""The Responses wire: OpenAI, xAI, and the ChatGPT and Grok plans."""
