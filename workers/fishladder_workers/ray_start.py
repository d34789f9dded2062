"""`ray start` for a node that knows its address: `python -m ... ADDRESS OPTION...`.

Even with `--node-ip-address`, Ray's processes ask the kernel for a route to 8.8.8.8 to learn
where they are. LOOPBACK_ONLY stops that in the processes started from here, which get the address
as an argument. But `ray start` itself would then join no cluster, so it is told directly.
"""

import sys

if __name__ == "__main__":
    import ray.util
    from ray._private import ray_constants, services
    from ray.scripts.scripts import start

    ip, *options = sys.argv[1:]
    ray_constants.ENABLE_RAY_CLUSTER = True
    services.get_node_ip_address = ray.util.get_node_ip_address = lambda address=None: ip
    start([f"--node-ip-address={ip}", *options])
