"""All that runs at a desk: the commands of `fleet-adapter`, mostly on bags."""
