"""Commands, each written once for every front end. They return a `Report` and print nothing."""
