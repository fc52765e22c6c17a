"""A skillcenter worker on paho-mqtt. It reads SC_ADDR, SC_ACTIVATION_CODE and SC_CA_CERT, and provides text.shout."""
import itertools, json, os, ssl, time, urllib.parse, urllib.request, uuid
from concurrent.futures import ThreadPoolExecutor

import paho.mqtt.client as mqtt

SKILL = {"skillId": "text.shout", "version": "1.0.0", "idempotent": True,
         "inputSchema": {"required": ["text"], "properties": {"text": {"type": "string"}}}}
TLS = ssl.create_default_context(cafile=os.environ.get("SC_CA_CERT") or None)


def shout(text, **_):
    return {"text": text.upper()}


def api(method, path, body, token=""):
    """Asks each replica in turn, for a few rounds."""
    headers = {"X-SC-Protocol": "1", "Content-Type": "application/json", "Authorization": "Bearer " + token}
    for addr in os.environ["SC_ADDR"].split(",") * 10:
        request = urllib.request.Request(f"{addr}/api/sc/node/{path}", json.dumps(body).encode(), headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=2, context=TLS) as reply:
                return json.load(reply)["data"]
        except OSError as error:
            if getattr(error, "code", 500) < 500:
                raise SystemExit(error.read().decode())
            cause = error
            time.sleep(0.1)
    raise SystemExit(f"no replica answers: {cause}")


def run(call):
    answer = {"callId": call["callId"], "attempt": call["attempt"]}
    if call["deadlineAt"] > time.time() * 1000:
        try:
            answer["result"] = shout(**call["arguments"])
        except Exception as error:
            answer["error"] = {"code": "SRV006", "reason": "PROVIDER_FAILED", "message": str(error)}
        # With QoS 1, paho sends it again after a reconnection until it is acknowledged.
        client.publish(f"ooder/node/{node}/results", json.dumps(answer), qos=1)


def on_message(_client, _data, message):
    call = json.loads(message.payload)
    while seen and next(iter(seen.values())) < time.time() * 1000:
        del seen[next(iter(seen))]
    if (call["callId"], call["attempt"]) not in seen:  # a reconnection brings unanswered calls again
        seen[call["callId"], call["attempt"]] = call["deadlineAt"]
        pool.submit(run, call)


def next_broker(*_):
    broker = urllib.parse.urlsplit(next(brokers))
    client.connect_async(broker.hostname, broker.port, keepalive=2)


process = uuid.uuid4().hex[:16]
registered = api("POST", "register", {"sysId": "shout", "port": 0, "instance": process, "ephemeral": True})
activated = api("POST", "activate", {"accountRef": registered["accountRef"], "activationCode": os.environ["SC_ACTIVATION_CODE"]})
node, session = registered["nodeId"], api("POST", "login", activated["agentAccount"])["sessionToken"]
api("PUT", f"{node}/skills", {"skills": [SKILL]}, session)

urls = activated["bootstrap"]["mqtt"]["urls"]
seen, pool, brokers = {}, ThreadPoolExecutor(8), itertools.cycle(urls)
client = mqtt.Client(client_id=process)  # one id for the life of the process
if urls[0].startswith("mqtts:"):
    client.tls_set_context(TLS)
client.username_pw_set(node, session)
client.reconnect_delay_set(0.1, 0.5)
client.on_connect = lambda *_: client.subscribe(f"ooder/node/{node}/calls", qos=1)
client.on_message, client.on_disconnect, client.on_connect_fail = on_message, next_broker, next_broker
next_broker()
client.loop_start()
while True:
    time.sleep(api("POST", "heartbeat", {}, session)["nextHeartbeatMs"] / 1000)
