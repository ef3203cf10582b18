"""From a finding to a change in a file, and back again."""
