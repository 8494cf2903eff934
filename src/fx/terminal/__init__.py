"""What a person sees in a terminal. These are views of events, and hold no agent logic."""
