"""Gathering the incidents that share a cause. Merging would hide a fault; a group names each, so it can be bold."""
