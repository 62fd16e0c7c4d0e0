"""Tiny Hugging Face models, and a loopback server that answers as the Hub does."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0ffee" + "0" * 34
TOKENS = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
TOKENS |= {"intermediate_size": 16, "image_size": 16, "patch_size": 4}


def save_vit(folder, seed=0, **options):
    """Save a ViT as its makers would upload it, and return it."""
    import torch
    import transformers

    torch.manual_seed(seed)
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**TOKENS)).eval()
    model.save_pretrained(folder, **options)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    return model


@contextmanager
def serve_hub(folder):
    """Serve `folder`/OWNER/NAME/FILE. Yields the address, and the list of files asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_HEAD(self):
            repository, _, rest = self.path.lstrip("/").partition("/resolve/")
            file = folder / repository / rest.partition("/")[2]
            asked.append(file.name)
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else 404)
            if not content:
                error = "EntryNotFound" if file.parent.is_dir() else "RepoNotFound"
                self.send_header("X-Error-Code", error)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
