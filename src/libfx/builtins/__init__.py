"""Tools that come with libfx. None is on unless it is given to an agent."""
