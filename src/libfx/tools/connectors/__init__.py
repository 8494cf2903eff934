"""Operations of other services, described by a manifest and offered as tools."""
