//! Parsing: the method, target and framing of HTTP requests.

use bench_simt_fresh::{Bench, Random, Result, one_each};
use cuda_host::cuda_module;

#[derive(Clone, Copy)]
enum Method {
    Get = 1,
    Head,
    Post,
    Put,
    Delete,
}

struct Request {
    method: Method,
    target_length: usize,
    body_length: u32,
    keep_alive: bool,
}

fn split_at_byte(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|&byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

fn decimal(digits: &[u8]) -> Option<u32> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u32, |value, &digit| {
        value.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?)
    })
}

fn parse(text: &[u8]) -> Option<Request> {
    let mut lines =
        text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let (method, rest) = split_at_byte(lines.next()?, b' ')?;
    let (target, version) = split_at_byte(rest, b' ')?;
    let method = match method {
        b"GET" => Method::Get,
        b"HEAD" => Method::Head,
        b"POST" => Method::Post,
        b"PUT" => Method::Put,
        b"DELETE" => Method::Delete,
        _ => return None,
    };
    let keep_alive = match version {
        b"HTTP/1.0" => false,
        b"HTTP/1.1" => true,
        _ => return None,
    };
    let mut request = Request { method, target_length: target.len(), body_length: 0, keep_alive };
    for line in lines.take_while(|line| !line.is_empty()) {
        let (name, value) = split_at_byte(line, b':')?;
        if name.eq_ignore_ascii_case(b"content-length") {
            request.body_length = decimal(value.trim_ascii())?;
        } else if name.eq_ignore_ascii_case(b"connection") {
            request.keep_alive = !value.trim_ascii().eq_ignore_ascii_case(b"close");
        }
    }
    Some(request)
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// The summary of a malformed request is all zeros.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == summaries.len() + 1))]
    pub fn http_requests(starts: &[u32], text: &[u8], mut summaries: DisjointSlice<[u32; 4]>) {
        let Some((out, index)) = summaries.get_mut_indexed() else { return };
        let i = index.get();
        *out = parse(&text[starts[i] as usize..starts[i + 1] as usize]).map_or([0; 4], |request| {
            [
                request.method as u32,
                request.target_length as u32,
                request.body_length,
                request.keep_alive.into(),
            ]
        });
    }
}

/// A request, and the summary that it was made from.
fn request(random: &mut Random) -> (String, [u32; 4]) {
    let method = random.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 4, 5, 0]);
    let name = ["BREW", "GET", "HEAD", "POST", "PUT", "DELETE"][method as usize];
    let folder = random.pick(&["", "/api/v2/orders", "/static/images", "/users"]);
    let target = format!("{folder}/{}", random.word() >> random.below(28));
    let mut keep_alive = random.below(8) != 0;
    let mut text =
        format!("{name} {target} HTTP/1.{}\r\nHost: example.org\r\n", u8::from(keep_alive));
    let (mut body_length, mut valid) = (0, method != 0);
    for _ in 0..random.below(6) {
        let header = match random.below(40) {
            0..8 => {
                body_length = random.word() >> random.below(28);
                format!("{}: {body_length}", random.pick(&["Content-Length", "content-length"]))
            }
            8..16 => {
                keep_alive = random.below(2) == 0;
                format!("Connection:{}", if keep_alive { " keep-alive" } else { "\tClose " })
            }
            16 => {
                valid = false;
                random
                    .pick(&[
                        "no colon",
                        "Content-Length: 4294967296",
                        "Content-Length: 1x",
                        "Content-Length: ",
                    ])
                    .into()
            }
            _ => random
                .pick(&["Accept: */*", "Accept-Encoding: gzip, br", "User-Agent: probe/1.4"])
                .into(),
        };
        text += &(header + "\r\n");
    }
    let summary = [method, target.len() as u32, body_length, keep_alive.into()];
    (text + "\r\n", if valid { summary } else { [0; 4] })
}

pub fn row(bench: &Bench) -> Result {
    let (count, mut summaries) = (bench.size(1_500_000, 700), Vec::new());
    let requests = bench.records(count, |random| {
        let (text, summary) = request(random);
        summaries.push(summary);
        text.into_bytes()
    })?;
    let (starts, text) = (&requests.starts, &requests.items);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_http_requests(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[starts, text, &n]), |out| {
        module.http_requests(&bench.stream, &launch, &starts.device, &text.device, out)
    })?;
    contest.exactly(|i| summaries[i % summaries.len()])
}
