"""HTTP and event streams. Client libraries are imported when they are first used."""
