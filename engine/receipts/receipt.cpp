#include "engine/receipts/receipt.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/json.h"

namespace isoprobe {
namespace {

constexpr const char* payload_type = "application/vnd.in-toto+json";
constexpr const char* statement_type = "https://in-toto.io/Statement/v1";

std::string predicate_type(const std::string& kind) {
    return "urn:isoprobe:" + kind + ":v1";
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
    text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()),
                                static_cast<int>(bytes.size())));
    return text;
}

/// DSSE allows both alphabets. Spare bits must be zero, so that no changed letter goes unseen.
std::string from_base64(std::string text, const char* what) {
    if (text.find_first_of("+/") == std::string::npos) {
        std::ranges::replace(text, '-', '+');
        std::ranges::replace(text, '_', '/');
        if (!text.ends_with('=')) text.append((4 - text.size() % 4) % 4, '=');
    }
    std::string bytes(text.size(), '\0');
    const int size =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    bytes.resize(std::max(0, size - int{text.ends_with('=')} - int{text.ends_with("==")}));
    if (to_base64(bytes) != text)
        throw DamagedReceipt(fmt::format("its {} is damaged: it is not base64", what));
    return bytes;
}

/// DSSE's pre-authentication encoding: the bytes that are signed.
std::string signed_bytes(const std::string& payload) {
    return fmt::format("DSSEv1 {} {} {} {}", std::string_view(payload_type).size(), payload_type,
                       payload.size(), payload);
}

void read_statement(Receipt& receipt) {
    Json statement = try_parse_json(receipt.payload).value_or(Json());
    const Json& predicate = member(statement, "predicate");
    const Json& subjects = member(statement, "subject");
    receipt.kind = string_member(predicate, "kind");
    if (member(statement, "_type") != statement_type || !subjects.is_array() || subjects.empty() ||
        member(statement, "predicateType") != predicate_type(receipt.kind) ||
        !member(predicate, "signed_epoch").is_number()) {
        throw DamagedReceipt("its payload is damaged: it is not a statement that this isoprobe knows");
    }
    receipt.heading = {string_member(predicate, "function"),
                       string_member(predicate, "version"),
                       string_member(predicate, "run_id"),
                       string_member(predicate, "suite_digest"),
                       string_member(member(subjects[0], "digest"), "sha256"),
                       predicate["signed_epoch"].get<double>()};
    const Json& signer = member(predicate, "signer");
    receipt.signer = {from_base64(string_member(signer, "public_key"), "payload")};
    if (receipt.signer.id() != string_member(signer, "keyid"))
        throw DamagedReceipt("its payload is damaged: the signer's key and id do not match");
    receipt.predicate = std::make_shared<const Json>(std::move(statement["predicate"]));
}

}  // namespace

bool Receipt::is_signed_by(const PublicKey& key) const {
    return std::ranges::any_of(
        signatures, [&](const Signature& each) { return key.verifies(signed_bytes(payload), each.bytes); });
}

bool Receipt::is_signed() const {
    // The envelope's keyid is an optional hint, which nobody signs.
    return is_signed_by(signer);
}

Receipt read_receipt(std::string envelope) {
    const Json outer = try_parse_json(envelope).value_or(Json());
    if (member(outer, "payloadType") != payload_type || !member(outer, "signatures").is_array())
        throw DamagedReceipt("it is not a DSSE envelope with an in-toto statement");
    Receipt receipt{std::move(envelope), from_base64(string_member(outer, "payload"), "payload")};
    receipt.digest = sha256_hex(receipt.payload);
    for (const Json& each : outer["signatures"]) {
        receipt.signatures.push_back(
            {string_member(each, "keyid"), from_base64(string_member(each, "sig"), "signature")});
    }
    read_statement(receipt);
    return receipt;
}

Receipt seal_receipt(const std::string& kind, const ReceiptHeading& heading, const std::string& fields,
                     const SigningKey& key) {
    const PublicKey signer = key.public_key();
    OrderedJson predicate{{"kind", kind}, {"function", heading.function}, {"version", heading.version}};
    predicate.update(OrderedJson::parse(fields));
    predicate["run_id"] = heading.run_id;
    predicate["suite_digest"] = heading.suite_digest;
    predicate["signed_epoch"] = heading.signed_epoch;
    predicate["signer"] = {{"keyid", signer.id()}, {"public_key", to_base64(signer.bytes)}};
    predicate["isoprobe_version"] = ISOPROBE_VERSION;
    const OrderedJson subject{{"name", "observations"}, {"digest", {{"sha256", heading.subject}}}};
    const std::string payload = dump(OrderedJson{{"_type", statement_type},
                                                 {"subject", OrderedJson::array({subject})},
                                                 {"predicateType", predicate_type(kind)},
                                                 {"predicate", predicate}});
    const OrderedJson signature{{"keyid", signer.id()}, {"sig", to_base64(key.sign(signed_bytes(payload)))}};
    return read_receipt(dump(OrderedJson{{"payloadType", payload_type},
                                         {"payload", to_base64(payload)},
                                         {"signatures", OrderedJson::array({signature})}}));
}

std::string indented_payload(const Receipt& receipt) {
    return OrderedJson::parse(receipt.payload).dump(2);
}

}  // namespace isoprobe
